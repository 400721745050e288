#include "record/inject/swap_steering.h"

#include <dlfcn.h>
#include <unistd.h>

#include <utility>

namespace streamscope {
namespace {

constexpr Duration reportPeriod = std::chrono::milliseconds{500};

CuptiRecorder* callRecorder = nullptr;

/// So that a program which calls the driver itself shows its allocations and frees, and not the cache's
/// calls.
void recordCall(const CachedCall& call)
{
    int status = call.status.value_or(0);
    const auto add = [&](CUpti_CallbackId id, const auto& parameters) {
        callRecorder->addDriverCall(id, {.callbackSite = call.status ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                                         .functionParams = &parameters,
                                         .functionReturnValue = &status});
    };
    CUdeviceptr address = call.address;
    using enum CachedCall::Function;
    switch (call.function) {
    case MemAlloc:
        add(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, cuMemAlloc_v2_params{&address, call.size});
        break;
    case MemAllocHost:
        add(CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2, cuMemAllocHost_v2_params{.bytesize = call.size});
        break;
    case MemHostAlloc:
        add(CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc, cuMemHostAlloc_params{.bytesize = call.size});
        break;
    case MemFree: add(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, cuMemFree_v2_params{address}); break;
    case MemFreeHost: add(CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost, cuMemFreeHost_params{}); break;
    }
}

} // namespace

SwapSteering::SwapSteering(const RecorderBrief& brief, TraceSink& sink, CuptiRecorder& recorder)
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
    if (m_control == nullptr) {
        sink.warn("The swaps did not reach a process of the program, as happens when a script replaces "
                  "LD_PRELOAD.");
        return;
    }
    m_control->set(m_options.swaps);
    callRecorder = &recorder;
    m_control->setObserver(m_options.light ? nullptr : recordCall);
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
    const std::vector<SwapUse> current = currentUses();
    // A program that crashes must not leave a trace which says that a swap did nothing.
    const auto hasActed = [](const SwapUse& use) { return use.acted > 0; };
    if (!isLast && now() < m_nextReport && std::ranges::equal(uses, current, {}, hasActed, hasActed))
        return false;
    m_nextReport = now() + reportPeriod;
    // Again and again, since a live view lets its oldest spans go.
    showPeriod(isLast ? Certainty::Exact : Certainty::Running);
    if (isLast && m_control != nullptr) {
        m_control->set(m_options.swaps); // Nobody could take a swap back after this.
        m_control->setObserver(nullptr);
    }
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
