#include "base/quantities.h"
#include "explain/work_ends.h"
#include "trace/coverage.h"

#include <fmt/format.h>

#include <numeric>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

bool involvesCallback(Handover handover)
{
    return handover == Handover::LaunchCallback ||
           (handover >= Handover::ToCallback && handover <= Handover::NextCallback);
}

/// For a kind of handover that the trace never shows, which a fix can bring about.
Duration assumedLatency(Handover handover)
{
    switch (handover) {
    case Handover::KernelToKernel: return 1500ns;
    case Handover::InGraph:
    case Handover::InQueue:
    case Handover::NextCopy: return 1us;
    case Handover::Immediate: return {};
    case Handover::LaunchCallback:
    case Handover::ToCallback: return 30us;
    default: return 4us;
    }
}

/// Whether the trace shows just when the last thing that this work needed had happened.
bool showsLatency(const Recording& recording, WorkIndex index)
{
    const RecordedWork& record = recording.work[index];
    const RecordedCall& call = recording.calls[record.command];
    const HostCommand& command = recording.program.commands[record.command];
    const Time launched = recording.launchOf(index);
    const bool isFirst = command.firstWork == index;
    if (record.ready < launched)
        return isFirst && launched == call.time.end && call.span != SpanId::None;
    const bool mayHaveBeenHandingOver =
        isFirst && command.await == Await::Nothing && record.ready < call.time.end;
    return record.ready >= launched + shortestWait && !mayHaveBeenHandingOver &&
           !recording.isPageableCopy(index);
}

/// Each kind's mean, so that the sums come out right, without the stalls that have some other cause.
Latencies fitLatencies(const Recording& recording)
{
    const Program& program = recording.program;
    std::array<std::vector<Duration>, indexOf(Handover::Immediate) + 1> samples;
    Duration quickestWakeUp = Duration::max();
    for (WorkIndex index = 0; index < program.work.size(); ++index) {
        const RecordedWork& record = recording.work[index];
        // The callback thread's waking differs fifty-fold from one time to the next, so each keeps its own.
        if (program.work[index].kind == SpanKind::Callback && record.link != LinkKind::Server)
            quickestWakeUp = std::clamp(record.time.start - record.eligible, 0ns, quickestWakeUp);
        if (!showsLatency(recording, index))
            continue;
        const Time launched = recording.launchOf(index);
        const bool byLaunch = record.ready < launched;
        const Handover handover =
            handoverOf(byLaunch ? LinkKind::Launch : record.link,
                       program.work[byLaunch ? index : record.heldBy], program.work[index]);
        const Duration latency = record.time.start - std::max(record.ready, launched);
        if (latency <= (involvesCallback(handover) ? 2ms : 50us))
            samples[indexOf(handover)].push_back(std::max(latency, 0ns));
    }
    Latencies latencies;
    for (std::size_t kind = 0; kind < indexOf(Handover::Immediate); ++kind) {
        const auto handover = static_cast<Handover>(kind);
        std::vector<Duration>& found = samples[kind];
        const Duration median = quantileOf(found, 0.5);
        std::erase_if(found, [&](Duration latency) { return latency > 2 * median + coincidence; });
        latencies[handover] = found.empty() ? assumedLatency(handover)
                                            : std::reduce(found.begin(), found.end()) / std::ssize(found);
    }
    if (quickestWakeUp != Duration::max())
        latencies[Handover::LaunchCallback] = latencies[Handover::ToCallback] = quickestWakeUp;
    latencies[Handover::NextCallback] = std::min(latencies[Handover::NextCallback], quickestWakeUp);
    return latencies;
}

class WaitSettler {
public:
    WaitSettler(Recording& recording, const WorkEnds& ends)
        : m_recording(recording),
          m_program(recording.program),
          m_ends(ends),
          m_mayLackWork(recording.launchesWithoutWork > 0 || !recording.trace->losses().empty() ||
                        recording.trace->info().source == Source::Imported)
    {
    }

    void run()
    {
        m_program.latencies = fitLatencies(m_recording);
        for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
            HostCommand& command = m_program.commands[index];
            const RecordedCall& call = m_recording.calls[index];
            Time acted = call.time.start;
            if (command.workCount > 0) {
                acted = issueTime(index);
                for (WorkIndex work = command.firstWork; work <= command.lastWork(); ++work)
                    settle(work, acted);
            }
            if (call.span == SpanId::None)
                continue;
            const Time free =
                call.previous == noIndex ? m_recording.wall.start : m_recording.calls[call.previous].time.end;
            command.gap = std::max(call.time.start - free, 0ns);
            command.cost = acted - call.time.start;
            const Time released = call.awaited == noIndex ? acted : m_recording.work[call.awaited].time.end;
            command.tail = call.time.end - std::max(acted, released);
        }
        keepCallbacksInTurn();
        if (const Duration paused = Coverage{m_unexplained}.total();
            paused > m_recording.wall.length() / 50) {
            m_recording.warnings.push_back(
                fmt::format("For {} ready work waited with nothing in the trace to explain it. The replay "
                            "takes those pauses to be work that the trace lacks, and keeps their lengths.",
                            formatDuration(paused)));
        }
    }

private:
    /// A callback that queued behind another waited for the thread to wake just as that one did.
    void keepCallbacksInTurn()
    {
        std::vector<std::pair<Time, WorkIndex>> queued;
        for (WorkIndex index = 0; index < m_program.work.size(); ++index) {
            if (m_program.work[index].kind == SpanKind::Callback &&
                m_recording.work[index].link == LinkKind::Server)
                queued.emplace_back(m_recording.work[index].time.start, index);
        }
        std::ranges::sort(queued);
        for (const auto& [start, index] : queued) {
            const WorkIndex ahead = m_recording.work[index].heldBy;
            const Time woken = m_recording.work[ahead].eligible + m_program.work[ahead].delay;
            m_program.work[index].delay = std::max(woken + 1us - m_recording.work[index].eligible, 0ns);
        }
    }

    /// When a call handed its work over: as it returned, unless it went on for longer than that.
    Time issueTime(CommandIndex index) const
    {
        const WorkIndex first = m_program.commands[index].firstWork;
        const RecordedWork& work = m_recording.work[first];
        const Interval call = m_recording.calls[index].time;
        if (m_recording.launchOf(first) == call.end)
            return call.end;
        const bool awaits = m_program.commands[index].await != Await::Nothing;
        const bool wasQueued = work.ready > call.start + m_recording.typical.launch &&
                               (awaits || work.time.start - work.ready <= 3 * coincidence);
        if (!wasQueued)
            return std::clamp(work.time.start - m_program.latency(LinkKind::Launch, noIndex, first),
                              call.start, call.end);
        // Another thread's work that got ahead of this was handed over first.
        const Time rival = work.heldBy < first ? m_issued[work.heldBy] + 1ns : Time::min();
        return std::min(std::max(call.start + m_recording.typical.launch, rival), call.end);
    }

    void settle(WorkIndex index, Time issued)
    {
        Work& work = m_program.work[index];
        RecordedWork& record = m_recording.work[index];
        m_issued.push_back(issued);
        Duration latency = m_program.latency(LinkKind::Launch, noIndex, index);
        const Duration afterHolder =
            record.heldBy == noIndex ? 0ns : m_program.latency(record.link, record.heldBy, index);
        if (record.heldBy != noIndex && record.ready + afterHolder >= issued + latency) {
            latency = afterHolder;
        } else {
            record.ready = issued;
            record.link = LinkKind::Launch;
            record.heldBy = record.via = noIndex;
        }
        record.cause = causeOf(index);
        record.inferred = record.link == LinkKind::Queue && m_recording.queuesAreGuessed;
        const Duration late = record.time.start - record.ready - latency;
        if (work.kind == SpanKind::Callback && record.link != LinkKind::Server)
            work.delay = std::max(late, 0ns);
        else if (late > latency + coincidence && work.kind != SpanKind::Callback)
            explainLateStart(index, late);
        if (work.after == noIndex && record.likelyProducer != noIndex &&
            m_recording.work[record.likelyProducer].time.end <= record.time.start - work.delay)
            work.after = record.likelyProducer; // It held nothing up, but would once the host was quicker.

        const Time natural = record.previous == noIndex
                                 ? issued
                                 : std::max(issued, m_recording.work[record.previous].time.end);
        const bool behindCallback = record.link == LinkKind::Stream && record.cause;
        record.waited =
            behindCallback && !record.inferred
                ? m_recording.work[record.heldBy].time.length()
                : std::max(record.ready - natural, 0ns) + (record.link == LinkKind::Room ? 0ns : work.delay);
    }

    std::optional<Cause> causeOf(WorkIndex index) const
    {
        const RecordedWork& record = m_recording.work[index];
        if (record.heldBy != noIndex && m_program.work[record.heldBy].kind == SpanKind::Callback)
            return Cause::HostCallback;
        switch (record.link) {
        case LinkKind::Event:
            return m_recording.calls[record.via].carriesData ? std::nullopt : std::optional{Cause::EventWait};
        case LinkKind::Fence:
            // A plain cudaMemcpy's fence is a part of that call's wait.
            if (m_recording.calls[record.command].role == CallRole::Copy)
                return std::nullopt;
            return Cause::DefaultStream;
        case LinkKind::Loading: return Cause::LazyLoading;
        case LinkKind::Queue: return Cause::HardwareQueue;
        case LinkKind::Server: return Cause::CopyEngine;
        case LinkKind::Room: return Cause::GpuFull;
        default: return std::nullopt;
        }
    }

    void explainLateStart(WorkIndex index, Duration late)
    {
        Work& work = m_program.work[index];
        RecordedWork& record = m_recording.work[index];
        const RecordedCall& call = m_recording.calls[record.command];
        if (record.mayFollowCallback) {
            record.cause = Cause::HostCallback;
            record.inferred = true;
            work.delay = late;
            return;
        }
        // Staging, loading and the rest of a blocked call take their time after the wait.
        if (m_program.commands[record.command].await != Await::Nothing &&
            record.time.start < call.time.end + coincidence) {
            work.delay = late;
            return;
        }
        const Interval justBefore{std::max(record.time.start - 2 * coincidence, record.ready + shortestWait),
                                  record.time.start + 500ns};
        const WorkIndex holder = m_ends.latestIn(m_recording.processOf(record.command), justBefore, index);
        if (holder != noIndex && work.after == noIndex && !work.loadsCode) {
            work.after = record.heldBy = holder;
            record.ready = m_recording.work[holder].time.end;
            record.link = LinkKind::Unrecorded;
            record.via = noIndex;
            record.cause = likelyCause(index, holder);
            record.inferred = true;
            if (record.cause == Cause::GpuFull)
                m_recording.roomWaits.push_back(
                    {index,
                     holder,
                     {std::max(record.time.start - late, m_recording.work[holder].time.start),
                      record.time.start}});
        } else if (work.loadsCode) {
            record.cause = Cause::LazyLoading;
            work.delay = late;
        } else if (call.span == SpanId::None) {
            work.delay = late;
        } else if (m_mayLackWork && late >= longGap / 2) {
            work.delay = late; // It stands for work that came before the trace, or was left out of it.
            m_unexplained.push_back({record.time.start - late, record.time.start});
        }
    }

    /// Why work started just as `holder` ended, when no recorded rule ties them.
    std::optional<Cause> likelyCause(WorkIndex index, WorkIndex holder) const
    {
        const Work& work = m_program.work[index];
        const Work& other = m_program.work[holder];
        const RecordedWork& record = m_recording.work[index];
        const RecordedCall& call = m_recording.calls[record.command];
        if (call.span == SpanId::None || call.role == CallRole::GraphLaunch || work.inGraph || other.inGraph)
            return std::nullopt;
        if (record.mayFollowEvent)
            return m_recording.handsDataOn(holder, index) ? std::nullopt : std::optional{Cause::EventWait};
        const auto [lower, higher] =
            std::minmax({m_program.streams[work.stream].flavour, m_program.streams[other.stream].flavour});
        if (lower == StreamFlavour::Unknown && higher == StreamFlavour::LegacyDefault)
            return Cause::DefaultStream;
        if (work.kind != other.kind || m_program.gpuOf(index) != m_program.gpuOf(holder))
            return std::nullopt;
        if (work.kind != SpanKind::Kernel)
            return work.kind == SpanKind::Copy ? std::optional{Cause::CopyEngine} : std::nullopt;
        if (other.footprint != noIndex &&
            other.blocks >= m_recording.devices[m_program.gpuOf(holder)].smCount)
            return Cause::GpuFull;
        if (record.isFirstUse && m_recording.trace->info().environmentValue("CUDA_MODULE_LOADING") != "EAGER")
            return Cause::LazyLoading;
        return std::nullopt;
    }

    Recording& m_recording;
    Program& m_program;
    const WorkEnds& m_ends;
    bool m_mayLackWork;
    std::vector<Time> m_issued; ///< For the work settled so far.
    std::vector<Interval> m_unexplained;
};

} // namespace

void settleWaits(Recording& recording, const WorkEnds& ends)
{
    WaitSettler{recording, ends}.run();
}

} // namespace streamscope
