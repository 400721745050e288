#pragma once

#include "schedule/program.h"

#include <set>
#include <span>

namespace streamscope {

/// Which of a program's collectives still lack a rank, and who is waiting in them.
class Meetings {
public:
    explicit Meetings(const Program& program);

    /// Notes that work has started. Returns the work that need wait no longer, which may be itself.
    std::vector<WorkIndex> arrive(WorkIndex work);
    /// Lets go of the earliest work that still waits, and returns it. For when nothing else can happen, as
    /// where kernels were matched wrongly. None if nothing waits.
    WorkIndex abandon();

private:
    struct Meeting {
        std::uint32_t absent = 0;
        std::vector<WorkIndex> waiting;
    };

    std::span<const Seat> m_seats;
    std::vector<Meeting> m_meetings;
    std::multiset<WorkIndex> m_waiting; ///< Once for each meeting that it waits in.
};

} // namespace streamscope
