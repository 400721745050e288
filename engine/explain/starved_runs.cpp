#include "explain/recording.h"

namespace streamscope {
namespace {

/// Fewer launches than this that each found their stream idle are not worth a graph.
constexpr std::size_t fewestStarvedLaunches = 4;

} // namespace

void findStarvedRuns(Recording& recording)
{
    struct Run {
        std::vector<CommandIndex> commands;
        std::vector<WorkIndex> starved;
        std::size_t launches = 0;
    };
    std::vector<Run> open(recording.program.threadCount);
    const auto close = [&](Run& run) {
        if (run.starved.size() >= fewestStarvedLaunches && run.starved.size() * 10 >= run.launches) {
            recording.calls[run.commands.front()].startsGraph = true;
            for (const CommandIndex index : run.commands)
                recording.calls[index].joinsGraph = true;
            for (const WorkIndex index : run.starved) {
                RecordedWork& work = recording.work[index];
                work.cause = Cause::LaunchBound;
                work.waited = work.time.start - recording.work[work.previous].time.end;
            }
        }
        run.commands.clear();
        run.starved.clear();
        run.launches = 0;
    };
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        const HostCommand& command = recording.program.commands[index];
        const RecordedCall& call = recording.calls[index];
        Run& run = open[command.thread];
        const bool fitsInGraph = call.span != SpanId::None && !call.cause &&
                                 command.await == Await::Nothing && call.role != CallRole::GraphLaunch;
        if (!fitsInGraph || command.gap >= recording.ownCodeGap() || command.handedBy != noIndex)
            close(run);
        if (!fitsInGraph)
            continue;
        run.commands.push_back(index);
        if (command.workCount == 0)
            continue;
        ++run.launches;
        const RecordedWork& work = recording.work[command.firstWork];
        if (work.link == LinkKind::Launch && !work.cause && work.previous != noIndex &&
            recording.work[work.previous].command >= run.commands.front())
            run.starved.push_back(command.firstWork);
    }
    std::ranges::for_each(open, close);
}

} // namespace streamscope
