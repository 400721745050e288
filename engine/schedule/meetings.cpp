#include "schedule/meetings.h"

#include <utility>

namespace streamscope {

Meetings::Meetings(const Program& program) : m_seats(program.seats)
{
    for (const Seat& seat : m_seats) {
        m_meetings.resize(std::max<std::size_t>(m_meetings.size(), seat.meeting + 1));
        ++m_meetings[seat.meeting].absent;
    }
}

std::vector<WorkIndex> Meetings::arrive(WorkIndex work)
{
    const auto seats = std::ranges::equal_range(m_seats, work, {}, &Seat::work);
    for (const Seat& seat : seats) {
        if (seat.waits) {
            m_meetings[seat.meeting].waiting.push_back(work);
            m_waiting.insert(work);
        }
    }
    std::vector<WorkIndex> freed;
    if (!m_waiting.contains(work))
        freed.push_back(work);
    for (const Seat& seat : seats) {
        if (--m_meetings[seat.meeting].absent > 0)
            continue;
        for (const WorkIndex waiter : std::exchange(m_meetings[seat.meeting].waiting, {})) {
            if (m_waiting.extract(waiter) && !m_waiting.contains(waiter))
                freed.push_back(waiter);
        }
    }
    return freed;
}

WorkIndex Meetings::abandon()
{
    if (m_waiting.empty())
        return noIndex;
    const WorkIndex earliest = *m_waiting.begin();
    m_waiting.erase(earliest);
    return earliest;
}

} // namespace streamscope
