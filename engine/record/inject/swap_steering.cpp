#include "record/inject/swap_steering.h"

#include <dlfcn.h>
#include <unistd.h>

#include <utility>

namespace streamscope {
namespace {

constexpr Duration reportPeriod = std::chrono::milliseconds{500};

} // namespace

SwapSteering::SwapSteering(const RecorderBrief& brief, TraceSink& sink)
    : m_options(brief.options),
      m_origin(brief.origin),
      m_sink(sink),
      m_period{{now(), now()}, m_options.swaps}
{
    for (const Swap swap : m_options.swaps.list())
        m_wasInForce.at(indexOf(swap)) = true;
    if (!m_options.preloadsSwaps())
        return;
    m_control = static_cast<const SwapControl*>(dlsym(RTLD_DEFAULT, SwapControl::symbol));
    if (m_control == nullptr)
        sink.warn("The swaps did not reach a process of the program, as happens when a script replaces "
                  "LD_PRELOAD.");
    else
        m_control->set(m_options.swaps); // A forked child has those that its parent had then.
}

void SwapSteering::obey(std::string_view bytes)
{
    m_reader.feed(bytes);
    while (const std::optional<Command> command = m_reader.next()) {
        if (command->verb == swapVerb && m_options.swapsMayChange && m_control != nullptr)
            change(SwapSet::fromText(command->fields.at(0)));
    }
}

void SwapSteering::change(SwapSet swaps)
{
    swaps = m_options.swaps.has(Swap::Queues) ? swaps.with(Swap::Queues) : swaps.without(Swap::Queues);
    if (swaps == m_period.swaps)
        return;
    m_control->set(swaps);
    showPeriod(Certainty::Exact);
    m_period = {{m_period.time.end, m_period.time.end}, swaps};
    m_nextReport = {};
    for (const Swap swap : swaps.list())
        m_wasInForce.at(indexOf(swap)) = true;
}

void SwapSteering::showPeriod(Certainty certainty)
{
    m_period.time.end = now();
    if (m_options.swapsMayChange && m_control != nullptr)
        addSwapPeriod(m_sink, static_cast<ProcessId>(getpid()), m_period, certainty);
}

bool SwapSteering::report(Transcript& transcript, std::vector<SwapUse>& uses, bool isLast)
{
    for (CacheLevel level; m_control != nullptr && m_control->takeLevel(&level);) {
        transcript.add(PoolState{.time = level.time,
                                 .device = static_cast<DeviceId>(level.device),
                                 .reserved = level.held,
                                 .holder = MemoryHolder::Cache});
    }
    if (!isLast && now() < m_nextReport)
        return false;
    m_nextReport = now() + reportPeriod;
    // Again and again, since a live view lets its oldest spans go.
    showPeriod(isLast ? Certainty::Exact : Certainty::Running);
    if (isLast && m_control != nullptr)
        m_control->set(m_options.swaps); // Nobody could take a swap back after this.
    const std::vector<SwapUse> current = currentUses();
    return std::exchange(uses, current) != current;
}

std::vector<SwapUse> SwapSteering::currentUses() const
{
    std::vector<SwapUse> uses;
    for (const Swap swap : allSwaps) {
        if (!m_wasInForce.at(indexOf(swap)))
            continue;
        SwapCounts counts = m_control != nullptr ? m_control->countsOf(swap) : SwapCounts{};
        if (swap == Swap::Queues)
            counts = m_hasSwappedQueues ? SwapCounts{.acted = 1} : SwapCounts{.passedThrough = 1};
        uses.push_back({std::string{nameOf(swap)}, counts.acted, counts.passedThrough});
    }
    return uses;
}

} // namespace streamscope
