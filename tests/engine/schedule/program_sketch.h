#pragma once

#include "schedule/program.h"

namespace streamscope::test {

/// Writes programs by hand, for a GPU of four SMs on which calls and handovers take no time.
class ProgramSketch {
public:
    static DeviceInfo device()
    {
        return withArchitectureLimits({.computeMajor = 9, .computeMinor = 0, .smCount = 4});
    }

    ProgramSketch() { program.gpus.push_back(capacityOf(device())); }

    StreamSlot stream(StreamFlavour flavour = StreamFlavour::NonBlocking, std::int32_t priority = 0)
    {
        program.streams.push_back({0, flavour, priority});
        return static_cast<StreamSlot>(program.streams.size() - 1);
    }

    CommandIndex call(HostCommand command)
    {
        command.thread = thread;
        program.threadCount = std::max(program.threadCount, thread + 1);
        program.commands.push_back(command);
        return static_cast<CommandIndex>(program.commands.size() - 1);
    }

    WorkIndex issue(const Work& work)
    {
        const auto index = static_cast<WorkIndex>(program.work.size());
        program.work.push_back(work);
        issuers.push_back(call({.firstWork = index, .workCount = 1, .action = Action::Issue}));
        return index;
    }

    /// `alone` is its time on an empty GPU.
    WorkIndex kernel(StreamSlot slot, Duration alone, std::uint32_t blocks = 1,
                     const LaunchShape& shape = {.block = {1024, 1, 1}})
    {
        program.footprints.push_back(*footprintOf(shape, device()));
        return issue({.duration = alone,
                      .stream = slot,
                      .blocks = blocks,
                      .footprint = static_cast<std::uint32_t>(program.footprints.size() - 1)});
    }

    WorkIndex copy(StreamSlot slot, Duration alone, std::uint32_t engine)
    {
        return issue(
            {.duration = alone, .stream = slot, .server = engine, .kind = SpanKind::Copy, .fillsBus = true});
    }

    Program program;
    std::vector<CommandIndex> issuers; ///< For each piece of work.
    std::uint32_t thread = 0;          ///< Makes the calls from now on.
};

} // namespace streamscope::test
