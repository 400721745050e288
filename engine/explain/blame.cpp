#include "explain/recording.h"

#include <map>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A call that neither maps nor stages memory returns well within this.
constexpr Duration quickCall = 30us;
/// A kernel's first launch that takes this long was loading it. A trace's very first launch is not counted:
/// profilers set themselves up in it.
constexpr Duration slowFirstLaunch = 500us;

void measureTypicalCosts(Recording& recording)
{
    std::vector<Duration> wakeUps;
    std::vector<Duration> gaps;
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        const HostCommand& command = recording.program.commands[index];
        const RecordedCall& call = recording.calls[index];
        if (call.awaited != noIndex && isSynchronize(call.role))
            wakeUps.push_back(command.tail);
        if (call.span != SpanId::None && command.gap < longGap)
            gaps.push_back(command.gap);
    }
    recording.typical.wakeUp = std::clamp<Duration>(quantileOf(wakeUps, 0.5, 5us), 0us, 8us);
    recording.typical.gap = quantileOf(gaps, 0.5, 1us);
}

/// For each process, the last command that issues work. A wait after it holds nothing up.
std::map<ProcessId, CommandIndex> lastIssues(const Recording& recording)
{
    std::map<ProcessId, CommandIndex> last;
    for (const RecordedWork& work : recording.work)
        last[recording.processOf(work.command)] = work.command;
    return last;
}

bool recordsLoading(const Recording& recording)
{
    const TraceInfo& info = recording.trace->info();
    return info.source != Source::Imported && info.timing != Timing::Events;
}

/// Libraries load their kernels as they first need them, with calls of their own.
bool isSlowLoadingCall(const Recording& recording, const RecordedCall& call)
{
    if (call.role != CallRole::Other || call.time.length() < longGap)
        return false;
    const std::string_view name = recording.trace->name(call.span);
    return contains(name, "LibraryLoad") || contains(name, "ModuleLoad") || name.ends_with("GetFunction");
}

std::optional<Cause> causeOfCall(const Recording& recording, CommandIndex index)
{
    const HostCommand& command = recording.program.commands[index];
    const RecordedCall& call = recording.calls[index];
    const bool waits = command.await != Await::Nothing;
    if (call.cause)
        return call.cause;
    if (isSynchronize(call.role) || (call.role == CallRole::Query && waits))
        return Cause::HostSync;
    if (call.role == CallRole::Free && call.time.length() > emptyFree)
        return Cause::DeviceFree;
    if (call.role == CallRole::HostAlloc || call.role == CallRole::HostFree)
        return Cause::HostAlloc;
    if (command.workCount == 1 && !waits && call.time.length() >= quickCall &&
        recording.isPageableCopy(command.firstWork))
        return Cause::PageableCopy; // The time went into staging it.
    if (waits && command.workCount > 0 && command.target == command.lastWork()) {
        if (recording.isPageableCopy(command.target))
            return Cause::PageableCopy;
        if (recording.launchesBlock && call.role != CallRole::Copy)
            return Cause::LaunchBlocking;
    }
    if (call.loadsCode || isSlowLoadingCall(recording, call) ||
        (command.workCount > 0 && recording.work[command.firstWork].isFirstUse && command.firstWork > 0 &&
         call.role == CallRole::Launch && call.time.length() >= slowFirstLaunch &&
         !recordsLoading(recording)))
        return Cause::LazyLoading;
    const bool allocates = call.role == CallRole::Malloc || call.role == CallRole::MallocAsync;
    if (waits || (allocates && call.time.length() >= quickCall) ||
        (call.role == CallRole::Other && command.workCount == 0 && call.time.length() >= longGap))
        return Cause::BlockingCall;
    return std::nullopt;
}

void nameCauses(Recording& recording)
{
    const auto last = lastIssues(recording);
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        RecordedCall& call = recording.calls[index];
        const auto lastIssue = last.find(recording.processOf(index));
        if (call.span == SpanId::None || lastIssue == last.end() || index > lastIssue->second)
            continue;
        call.blame = call.cause = causeOfCall(recording, index);
        if (!call.cause)
            continue;
        const HostCommand& command = recording.program.commands[index];
        const bool idle = call.cause == Cause::HostSync && call.awaited == noIndex;
        call.waited = idle ? 0ns : call.time.length();
        if (call.cause == Cause::LazyLoading) {
            call.inferred = !call.loadsCode && call.role == CallRole::Launch;
            call.waited += call.loadsCode ? command.gap : 0ns;
        } else if (call.cause == Cause::LaunchBlocking) {
            call.inferred = !recording.trace->info().environmentValue("CUDA_LAUNCH_BLOCKING");
        } else if (call.cause == Cause::BlockingCall) {
            call.inferred = call.role != CallRole::Copy;
        }
    }
}

/// A pool gives memory back inside a synchronize, and maps it again inside the next allocation.
void findPoolReleases(Recording& recording)
{
    const auto states = recording.trace->poolStates();
    const bool releases = std::ranges::any_of(
        states, [](const PoolState& state) { return state.reserved > state.releaseThreshold; });
    if (!states.empty() && !releases)
        return;
    bool freed = false;
    bool released = releases;
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        RecordedCall& call = recording.calls[index];
        if (call.role == CallRole::FreeAsync) {
            freed = true;
        } else if (isSynchronize(call.role) && std::exchange(freed, false)) {
            released = true;
            call.releasesPool = recording.program.commands[index].tail > recording.typical.wakeUp + quickCall;
        } else if (call.role == CallRole::MallocAsync && call.cause && released) {
            call.blame = call.cause = Cause::PoolRelease;
            call.inferred = states.empty();
        }
    }
}

bool joinsOtherWaits(Cause cause)
{
    return cause == Cause::HostSync || cause == Cause::DeviceFree || cause == Cause::HostAlloc ||
           cause == Cause::PageableCopy || cause == Cause::BlockingCall;
}

/// Under its synchronous policy Thrust frees its scratch space, then synchronizes. The program made neither
/// call, and one change of policy does away with both, so the policy is to blame whichever took longer.
bool endsThrustAlgorithm(const Recording& recording, std::span<const CommandIndex> waits)
{
    return waits.size() == 2 && recording.calls[waits[0]].role == CallRole::Free &&
           recording.calls[waits[1]].role == CallRole::StreamSync &&
           !recording.thrustAlgorithmBefore(waits[0]).empty();
}

/// Removing one of several blocking calls in a row would only move the wait to the next.
void joinWaits(Recording& recording)
{
    std::vector<std::vector<CommandIndex>> open(recording.program.threadCount);
    const auto close = [&](std::vector<CommandIndex>& group) {
        if (group.size() > 1) {
            const bool isThrusts = endsThrustAlgorithm(recording, group);
            const CommandIndex leader =
                isThrusts ? group.back() : std::ranges::max(group, {}, [&](CommandIndex index) {
                    return recording.calls[index].time.length();
                });
            for (const CommandIndex index : group)
                recording.calls[index].blame = recording.calls[leader].cause;
            if (isThrusts) {
                recording.calls[leader].followsScratchFree = true;
                recording.calls[leader].waited = recording.calls[leader].time.length();
            }
        }
        group.clear();
    };
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        const HostCommand& command = recording.program.commands[index];
        const RecordedCall& call = recording.calls[index];
        const bool joins = command.await != Await::Nothing && call.cause && joinsOtherWaits(*call.cause);
        // A read-back belongs to the wait before it. Any other work is what that wait held up.
        const bool readsBack = joins && command.workCount > 0 &&
                               recording.detailOf(command.firstWork).direction == CopyDirection::DeviceToHost;
        if (command.gap >= recording.ownCodeGap() || (command.workCount > 0 && !readsBack))
            close(open[command.thread]);
        if (joins)
            open[command.thread].push_back(index);
    }
    std::ranges::for_each(open, close);
}

/// A free after the last launch holds nothing up, but the fix that changes the others changes it too.
void includeLastFree(Recording& recording)
{
    std::vector<CauseSet> freesOf(recording.program.threadCount);
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        RecordedCall& call = recording.calls[index];
        if (call.role != CallRole::Free && call.role != CallRole::HostFree)
            continue;
        const Cause cause = call.role == CallRole::Free ? Cause::DeviceFree : Cause::HostAlloc;
        CauseSet& blamed = freesOf[recording.program.commands[index].thread];
        if (call.blame == cause)
            blamed.insert(cause);
        else if (!call.cause && call.awaited != noIndex && blamed.contains(cause))
            call.blame = cause;
    }
}

/// Whatever does away with a cudaFree does away with the cudaMalloc before it, and the one after the last.
void pairAllocations(Recording& recording)
{
    std::vector<std::optional<Cause>> nextFree(recording.program.threadCount);
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        if (recording.calls[index].cause == Cause::DeviceFree)
            nextFree[recording.program.commands[index].thread] = recording.calls[index].blame;
    }
    for (auto index = static_cast<CommandIndex>(recording.calls.size()); index-- > 0;) {
        RecordedCall& call = recording.calls[index];
        std::optional<Cause>& blame = nextFree[recording.program.commands[index].thread];
        if (call.cause == Cause::DeviceFree) {
            blame = call.blame;
        } else if (call.role == CallRole::Malloc && blame) {
            call.cause = Cause::DeviceFree;
            call.blame = blame;
            call.waited = call.time.length();
            call.inferred = false;
        }
    }
}

} // namespace

void blameCalls(Recording& recording)
{
    measureTypicalCosts(recording);
    nameCauses(recording);
    findPoolReleases(recording);
    joinWaits(recording);
    pairAllocations(recording);
    includeLastFree(recording);
}

} // namespace streamscope
