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
                turn("allocation", "pool");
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
