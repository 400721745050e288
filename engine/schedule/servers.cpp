#include "schedule/servers.h"

#include <utility>

namespace streamscope {

void Servers::add(WorkIndex work, Time now)
{
    State& state = m_states[m_program.work[work].server];
    if (state.waiting.empty())
        state.freeAt = std::max(state.freeAt, now);
    state.waiting.push_back(work);
}

Time Servers::dueAt(std::uint32_t server) const
{
    const State& state = m_states[server];
    if (state.current != noIndex)
        return state.endsAt;
    return state.waiting.empty() ? Time::max() : state.freeAt;
}

std::optional<Servers::Served> Servers::turn(std::uint32_t server, Time now)
{
    State& state = m_states[server];
    std::optional<Served> served;
    if (state.current != noIndex) {
        served = {std::exchange(state.current, noIndex), {state.started, now}};
        state.freeAt = now + m_program.latency(LinkKind::Server, served->work, served->work);
    } else {
        state.current = state.waiting.front();
        state.waiting.pop_front();
        state.started = now;
        state.endsAt = now + m_program.work[state.current].duration;
        state.slowdown = 1;
    }
    shareBus(server, now);
    return served;
}

void Servers::shareBus(std::uint32_t server, Time now)
{
    const std::array pair{server, m_program.servers[server].opposite};
    if (pair[1] == noIndex)
        return;
    const bool bothWays = std::ranges::all_of(pair, [this](std::uint32_t side) {
        return m_states[side].current != noIndex && m_program.work[m_states[side].current].fillsBus;
    });
    for (const std::uint32_t side : pair) {
        State& state = m_states[side];
        const double slowdown = bothWays ? m_program.servers[side].duplexSlowdown : 1;
        if (state.current != noIndex && slowdown != state.slowdown) {
            state.endsAt =
                now + std::chrono::round<Duration>((state.endsAt - now) * (slowdown / state.slowdown));
            state.slowdown = slowdown;
        }
    }
}

} // namespace streamscope
