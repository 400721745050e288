#pragma once

#include "schedule/program.h"

#include <deque>

namespace streamscope {

/// The copy engines and callback threads. Each serves one piece of work at a time, in order of arrival. A
/// copy's end is not known when it starts, because one in the other direction may come and slow it.
class Servers {
public:
    struct Served {
        WorkIndex work = noIndex;
        Interval time;
    };

    explicit Servers(const Program& program) : m_program(program), m_states(program.servers.size()) {}

    void add(WorkIndex work, Time now);
    /// When this server next starts or ends something, as things stand. Time::max() if it is idle.
    Time dueAt(std::uint32_t server) const;
    /// Call it at dueAt(). Returns the work that ended, if any did.
    std::optional<Served> turn(std::uint32_t server, Time now);

private:
    struct State {
        std::deque<WorkIndex> waiting;
        WorkIndex current = noIndex;
        Time started;
        Time endsAt;
        Time freeAt = Time::min();
        double slowdown = 1;
    };

    void shareBus(std::uint32_t server, Time now);

    const Program& m_program;
    std::vector<State> m_states;
};

} // namespace streamscope
