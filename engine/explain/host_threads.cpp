#include "explain/recording.h"

#include <map>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A trace shows no mutexes or queues. A thread that goes quiet and comes back just after another's call
/// has returned is taken to have waited for that call.
class HandOffFinder {
public:
    explicit HandOffFinder(Recording& recording) : m_recording(recording)
    {
        if (recording.program.threadCount < 2)
            return;
        for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
            if (recording.calls[index].span != SpanId::None)
                m_returns[recording.processOf(index)].emplace_back(recording.calls[index].time.end, index);
        }
        for (auto& [process, returns] : m_returns)
            std::ranges::stable_sort(returns);
    }

    void run()
    {
        for (CommandIndex index = 0; index < m_recording.calls.size(); ++index) {
            HostCommand& command = m_recording.program.commands[index];
            RecordedCall& call = m_recording.calls[index];
            if (command.gap < longGap || call.loadsCode)
                continue;
            const Interval gap{call.time.start - command.gap, call.time.start};
            const SpanId named = m_recording.namedTimeIn(index, gap);
            const bool sleeps = named != SpanId::None && contains(m_recording.trace->name(named), "sleep");
            command.handedBy = sleeps ? noIndex : giverIn(gap, index);
            if (command.handedBy != noIndex) {
                command.handOff = gap.end - m_recording.calls[command.handedBy].time.end;
                command.gap = std::min(command.handOff, m_recording.typical.gap);
            }
            const bool profilers =
                named != SpanId::None && m_recording.trace->kind(named) == SpanKind::Overhead;
            call.followsOwnCode =
                !profilers && std::max(command.gap, command.handOff) >= m_recording.ownCodeGap();
        }
    }

private:
    CommandIndex giverIn(Interval gap, CommandIndex taker) const
    {
        const auto found = m_returns.find(m_recording.processOf(taker));
        if (found == m_returns.end())
            return noIndex;
        const auto& returns = found->second;
        const Duration quarter = gap.length() / 4;
        CommandIndex latest = noIndex;
        auto candidate = std::ranges::upper_bound(returns, std::pair{gap.end, noIndex});
        // The giver may make a few more calls before the taker has woken, so a wait is preferred.
        for (int tried = 0; candidate != returns.begin() && (--candidate)->first > gap.start && tried < 16;
             ++tried) {
            const RecordedCall& call = m_recording.calls[candidate->second];
            if (candidate->second >= taker)
                continue;
            const bool isRecent = gap.end - call.time.end <= quarter;
            if (call.awaited != noIndex && call.time.end - std::max(call.time.start, gap.start) >= quarter)
                return candidate->second;
            if (isRecent && latest == noIndex)
                latest = candidate->second;
        }
        return latest;
    }

    Recording& m_recording;
    std::map<ProcessId, std::vector<std::pair<Time, CommandIndex>>> m_returns;
};

bool isAutogradThread(const Recording& recording, CommandIndex index)
{
    const Trace& trace = *recording.trace;
    const SpanId call = recording.calls[index].span;
    const auto isEngine = [&](SpanId id) { return trace.name(id).starts_with("autograd::"); };
    return contains(trace.lane(call).name, "autograd") ||
           std::ranges::any_of(trace.rows(trace.laneId(call)), [&](const Row& row) {
               return std::ranges::any_of(trace.spansIn(row, trace.time(call)), isEngine);
           });
}

/// Threads that take turns in the default stream, like PyTorch's forward and backward passes, lose nothing
/// by it. Threads that run side by side do.
void findSharedDefaultStream(Recording& recording)
{
    const Program& program = recording.program;
    std::vector<WorkIndex> sharers;
    std::size_t handOffs = 0;
    for (WorkIndex index = 0; index < recording.work.size(); ++index) {
        const RecordedWork& work = recording.work[index];
        if (work.previous == noIndex ||
            program.streams[program.work[index].stream].flavour != StreamFlavour::LegacyDefault)
            continue;
        const CommandIndex earlier = recording.work[work.previous].command;
        if (program.commands[earlier].thread == program.commands[work.command].thread ||
            recording.calls[earlier].span == SpanId::None ||
            recording.calls[work.command].span == SpanId::None)
            continue;
        if (sharers.size() < 8 &&
            (isAutogradThread(recording, earlier) || isAutogradThread(recording, work.command)))
            return;
        sharers.push_back(index);
        CommandIndex taker = work.command;
        while (program.commands[taker].handedBy == noIndex && recording.calls[taker].previous != noIndex &&
               recording.calls[taker].previous > earlier)
            taker = recording.calls[taker].previous;
        handOffs +=
            program.commands[taker].handedBy != noIndex && recording.calls[taker].previous != noIndex ? 1 : 0;
    }
    recording.threadsShareDefaultStream = handOffs * 2 < sharers.size();
    if (!recording.threadsShareDefaultStream)
        return;
    for (const WorkIndex index : sharers) {
        RecordedWork& work = recording.work[index];
        if (work.link == LinkKind::Stream && !work.cause) {
            work.cause = Cause::DefaultStream;
            work.waited = std::max(work.ready - recording.launchOf(index), 0ns);
        }
    }
}

void countIssuingThreads(Recording& recording)
{
    std::vector<bool> counted(recording.program.threadCount);
    std::map<ProcessId, std::size_t> threads;
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        const HostCommand& command = recording.program.commands[index];
        if (command.workCount > 0 && recording.calls[index].span != SpanId::None &&
            !counted[command.thread]) {
            counted[command.thread] = true;
            recording.issuingThreads =
                std::max(recording.issuingThreads, ++threads[recording.processOf(index)]);
        }
    }
}

} // namespace

void relateThreads(Recording& recording)
{
    HandOffFinder{recording}.run();
    findSharedDefaultStream(recording);
    countIssuingThreads(recording);
}

} // namespace streamscope
