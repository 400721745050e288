#include "lab/remedy.h"

#include "workload/knobs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

/// These come back to back, so analysis takes them for one wait and removes them together.
CauseSet waitsAtIterationsEnd(const Workload& workload)
{
    const Knobs& knobs = workload.knobs;
    CauseSet causes;
    if (knobs.hostMemory == HostMemory::PinnedEachTime && workload.has(usesHostBuffer))
        causes.insert(Cause::HostAlloc);
    if (knobs.allocation == Allocation::MallocFree)
        causes.insert(Cause::DeviceFree);
    if (knobs.synchronize != HostSync::End && knobs.synchronize != HostSync::Round)
        causes.insert(Cause::HostSync);
    return causes;
}

/// Three streams keep both copy engines and the SMs busy. Another number may share the iterations evenly.
int waysToDeal(const Knobs& knobs)
{
    const std::int64_t iterations = knobs.iterations.value_or(3);
    const auto most = static_cast<int>(std::min<std::int64_t>(iterations, mostStreams / knobs.streams));
    for (const int ways : {3, 4}) {
        if (ways <= most && iterations % ways == 0)
            return ways;
    }
    return std::min(most, 3);
}

/// The same work, with each stream's iterations shared between it and `ways - 1` new streams like it.
Workload dealtOut(const Workload& workload, int ways)
{
    const Knobs& knobs = workload.knobs;
    const auto inFirstShares = [&](Step step, std::int64_t shares) {
        std::vector<StreamIndex> streams;
        for (StreamIndex stream = 0; stream < shares * knobs.streams; ++stream) {
            if (step.appliesTo(stream % knobs.streams))
                streams.push_back(stream);
        }
        if (shares < ways || !step.streams.empty())
            step.streams = std::move(streams);
        return step;
    };
    const auto dealList = [&](auto& list, auto entryFor) {
        if (list.size() == 1)
            return;
        list.clear();
        for (StreamIndex stream = 0; stream < ways * knobs.streams; ++stream)
            list.push_back((knobs.*entryFor)(stream % knobs.streams));
    };
    Workload dealt = workload;
    dealt.knobs.streams *= ways;
    dealt.knobs.hostThreads = knobs.threadCount();
    if (knobs.iterations)
        dealt.knobs.iterations = *knobs.iterations / ways;
    dealList(dealt.knobs.bufferSizes, &Knobs::bufferSize);
    dealList(dealt.knobs.priorities, &Knobs::priority);

    std::vector<Step> leftOver;
    const std::int64_t left = knobs.iterations.value_or(0) % ways;
    for (Step& step : dealt.steps) {
        if (left > 0 && step.when == Phase::Each && step.kind != StepKind::Allocate &&
            step.kind != StepKind::Release) {
            leftOver.push_back(inFirstShares(step, left));
            leftOver.back().when = Phase::After;
            leftOver.back().firstUse = false;
        }
        step = inFirstShares(step, step.when == Phase::Each ? ways : 1);
    }
    dealt.steps.insert(std::ranges::find(dealt.steps, Phase::After, &Step::when), leftOver.begin(),
                       leftOver.end());
    return dealt;
}

class Remedier {
public:
    explicit Remedier(const Workload& workload) : m_remedy{.workload = workload} {}

    void apply(Cause cause)
    {
        const Knobs& knobs = m_remedy.workload.knobs;
        switch (cause) {
        case Cause::HostSync:
            turn("synchronize", "end");
            turn("thrust_policy", "par_nosync");
            drop(StepKind::Synchronize);
            break;
        case Cause::DeviceFree:
            if (knobs.allocation == Allocation::MallocFree)
                turn("allocation", "async");
            if (knobs.thrustScratch == ThrustScratch::Default)
                turn("thrust_scratch", "caching");
            drop(StepKind::DeviceVector);
            break;
        case Cause::PoolRelease:
            if (knobs.allocation == Allocation::Async)
                turn("allocation", "pool");
            turn("thrust_scratch", "caching");
            break;
        case Cause::HostAlloc: turn("host_memory", "pinned"); break;
        case Cause::PageableCopy:
            turn("host_memory", "pinned");
            makeCopiesAsynchronous();
            break;
        case Cause::DefaultStream:
            makeCopiesAsynchronous();
            giveStreamTo([](StepKind kind) { return kind == StepKind::Memset; },
                         "cudaMemsetAsync for cudaMemset");
            turn("stream_kind", knobs.streamKind == StreamKind::Default && knobs.threadCount() > 1
                                    ? "per-thread"
                                    : "non-blocking");
            break;
        case Cause::EventWait: drop(StepKind::WaitEvent); break;
        case Cause::HostCallback:
            if (!turn("callback_work", "handed-off"))
                drop(StepKind::Callback);
            break;
        case Cause::LazyLoading: turn("module_loading", "eager"); break;
        case Cause::LaunchBlocking: turn("launch_blocking", "false"); break;
        case Cause::LaunchBound: turn("launch", "graph"); break;
        case Cause::LaunchQueueFull: turn("issue_order", "round-robin"); break;
        case Cause::HardwareQueue:
            if (!turn("max_connections", "32"))
                turn("issue_order", "step-by-step");
            break;
        case Cause::CopyEngine: issueShortCopiesFirst(); break;
        case Cause::BlockingCall:
            makeCopiesAsynchronous();
            if (knobs.allocation == Allocation::Malloc)
                turn("allocation", "preallocated");
            break;
        case Cause::HostBusy: drop(StepKind::Sleep); break;
        case Cause::OneStream: dealToMoreStreams(); break;
        case Cause::RepeatedSetup:
            if (knobs.launch == LaunchMode::GraphEachTime)
                turn("launch", "graph-kept");
            break;
        default: break; // The lab has no change to try.
        }
    }

    std::optional<Remedy> finish() &&
    {
        if (m_changes.empty())
            return std::nullopt;
        m_remedy.description = fmt::to_string(fmt::join(m_changes, ", "));
        return std::move(m_remedy);
    }

private:
    /// Keeps a change that makes a difference and leaves a workload that can run.
    bool adopt(Workload changed, std::string description)
    {
        if (changed == m_remedy.workload)
            return false;
        try {
            validate(changed);
        } catch (const InputError&) {
            return false;
        }
        m_remedy.workload = std::move(changed);
        m_changes.push_back(std::move(description));
        return true;
    }

    bool turn(std::string_view key, std::string_view value)
    {
        Workload changed = m_remedy.workload;
        setKnob(changed.knobs, key, value);
        return knobNamed(key).bearsOn(m_remedy.workload) &&
               adopt(std::move(changed), fmt::format("{} = {}", key, value));
    }

    void drop(StepKind kind)
    {
        Workload changed = m_remedy.workload;
        std::erase_if(changed.steps, [kind](const Step& step) { return step.kind == kind; });
        adopt(std::move(changed), fmt::format("no {} step", nameOf(kind)));
    }

    void giveStreamTo(bool (*applies)(StepKind), std::string description)
    {
        Workload changed = m_remedy.workload;
        for (Step& step : changed.steps)
            step.onDefaultStream = step.onDefaultStream && !applies(step.kind);
        adopt(std::move(changed), std::move(description));
    }

    void makeCopiesAsynchronous() { giveStreamTo(isCopy, "cudaMemcpyAsync for cudaMemcpy"); }

    /// Streams are served in order of their numbers, so a short copy gets ahead of a long one only by going
    /// before the loop, which keeps the work the same only where the loop runs once.
    void issueShortCopiesFirst()
    {
        Workload changed = m_remedy.workload;
        const Knobs& knobs = changed.knobs;
        const Bytes largest = std::ranges::max(knobs.bufferSizes);
        if (knobs.iterations != 1 || knobs.allocation != Allocation::Preallocated)
            return;
        std::vector<Step> early;
        for (StreamIndex stream = 0; stream < knobs.streams; ++stream) {
            const auto first =
                std::ranges::find_if(changed.steps, [&](const Step& step) { return step.appliesTo(stream); });
            if (first == changed.steps.end() || !isCopy(first->kind) || first->when != Phase::Each ||
                knobs.bufferSize(stream) * 4 > largest)
                continue;
            early.push_back(*first);
            early.back().when = Phase::Before;
            early.back().streams = {stream};
            std::vector<StreamIndex> others;
            for (StreamIndex other = 0; other < knobs.streams; ++other) {
                if (other != stream && first->appliesTo(other))
                    others.push_back(other);
            }
            first->streams = others;
            if (others.empty())
                changed.steps.erase(first);
        }
        changed.steps.insert(changed.steps.begin(), early.begin(), early.end());
        adopt(std::move(changed), "short copies first");
    }

    void dealToMoreStreams()
    {
        const Knobs before = m_remedy.workload.knobs;
        const int ways = waysToDeal(before);
        if (ways < 2 || !m_remedy.workload.has(usesHostBuffer))
            return;
        Workload changed = dealtOut(m_remedy.workload, ways);
        std::string description = fmt::format("streams = {}", changed.knobs.streams);
        if (before.iterations) {
            description += fmt::format(", iterations = {}", *before.iterations / ways);
            if (const std::int64_t left = *before.iterations % ways; left > 0)
                description += fmt::format(" and {} more after the loop", left * before.streams);
        }
        // Under these two, the new streams would be the old ones again.
        if (before.streamKind == StreamKind::Default || before.streamKind == StreamKind::PerThread) {
            changed.knobs.streamKind = StreamKind::Blocking;
            description += ", stream_kind = blocking";
        }
        adopt(std::move(changed), std::move(description));
    }

    Remedy m_remedy;
    std::vector<std::string> m_changes;
};

} // namespace

std::optional<Remedy> remedyFor(const Workload& workload, CauseSet causes)
{
    Remedier remedier{workload};
    if (const CauseSet together = waitsAtIterationsEnd(workload); !(causes & together).empty())
        causes = causes | together;
    // A graph takes only what the other fixes leave.
    for (const Cause cause : causes.without(Cause::LaunchBound).list())
        remedier.apply(cause);
    if (causes.contains(Cause::LaunchBound))
        remedier.apply(Cause::LaunchBound);
    return std::move(remedier).finish();
}

} // namespace streamscope
