#include "lab/calibration.h"
#include "workload/knobs.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using enum StepKind;

Step spin(Duration duration, GridSize grid = {})
{
    return {.kind = Kernel, .duration = duration, .grid = grid, .block = 256};
}

Step sweeping(StepKind kind, GridSize grid)
{
    return {.kind = kind, .grid = grid, .block = narrowGridBlock};
}

class WorkloadList {
public:
    void add(std::string_view name, std::vector<Step> steps, std::vector<std::string> settings)
    {
        Workload workload{.title = fmt::format("Calibration: {}", name),
                          .origin = fmt::format("calibration-{}.toml", name),
                          .steps = std::move(steps)};
        workloads.push_back(withSettings(std::move(workload), settings));
    }

    /// One stream for each size, and one stream at a time. Its synchronize marks the change of size.
    void addForEachSize(std::string_view name, std::vector<Step> steps,
                        std::vector<std::string> settings = {})
    {
        settings.insert(settings.begin(), {"streams=9", "iterations=7", "synchronize=event",
                                           "buffer_size=4KiB,64KiB,256KiB,1MiB,2MiB,4MiB,16MiB,32MiB,64MiB"});
        add(name, std::move(steps), std::move(settings));
    }

    std::vector<Workload> workloads;
};

} // namespace

std::vector<Workload> calibrationWorkloads()
{
    const Step idle{.kind = Synchronize};
    const Step pause{.kind = Sleep, .duration = 50us};
    const Step record{.kind = RecordEvent, .event = "shared"};
    const Step wait{.kind = WaitEvent, .event = "shared"};
    const GridSize narrow{narrowGridBlocks};
    const GridSize wide{100, true};
    WorkloadList list;

    list.addForEachSize("copies", {spin(100us),
                                   {CopyToDevice},
                                   spin(20us),
                                   {CopyToHost},
                                   {CopyOnDevice},
                                   {Memset},
                                   idle,
                                   {CopyToDevice}});
    list.addForEachSize("pageable", {{CopyToDevice}, idle, spin(0us), idle, {CopyToHost}},
                        {"host_memory=pageable"});
    list.addForEachSize("memory",
                        {sweeping(MemoryKernel, narrow), sweeping(MemoryKernel, wide),
                         sweeping(FillKernel, narrow), sweeping(FillKernel, wide)},
                        {"iterations=3"});
    list.addForEachSize("one-block",
                        {{.kind = MemoryKernel, .block = 1024}, {.kind = FillKernel, .block = 1024}},
                        {"iterations=2"});
    list.addForEachSize("malloc-free", {spin(20us), idle}, {"allocation=malloc-free"});
    list.addForEachSize("malloc", {spin(20us)}, {"allocation=malloc", "iterations=16"});
    list.addForEachSize("async", {spin(20us)}, {"allocation=async"});

    list.addForEachSize("pinning", {{CopyToDevice}, idle}, {"host_memory=pinned-each-time", "iterations=5"});
    for (const StepKind kind : {ThrustFill, ThrustTransform, ThrustSort, ThrustReduce, ThrustScan})
        list.addForEachSize(nameOf(kind), {{kind}}, {"thrust_policy=par_nosync", "thrust_scratch=caching"});

    list.add("waves", {spin(50us), spin(50us, wide), spin(50us, {400, true})},
             {"streams=1", "iterations=30"});
    list.add("idle", {pause, spin(50us), idle, idle}, {"iterations=25", "synchronize=device"});
    list.add("events", {wait, spin(100us), record}, {"iterations=25"});
    list.add("queues", {spin(500us)}, {"streams=32", "iterations=4", "issue_order=stream-by-stream"});
    list.add("queue-depth", {spin(40us)}, {"streams=1", "iterations=2500"});
    list.add("engine", {{CopyToDevice}}, {"iterations=10"});
    list.add("duplex", {{.kind = CopyToDevice, .streams = {0}}, {.kind = CopyToHost, .streams = {1}}},
             {"streams=2", "iterations=20", "buffer_size=16MiB"});
    list.add("pool-growth", {spin(1ms)},
             {"streams=8", "iterations=3", "allocation=async", "buffer_size=10MiB"});
    for (const Duration apart : {20us, 150us, 500us, 4000us})
        list.add(fmt::format("callbacks-{}", apart / 1us),
                 {spin(apart), {.kind = Callback, .duration = 50us}}, {"streams=1", "iterations=20"});
    list.add("callback-queue", {{.kind = Callback, .duration = 200us}, spin(20us)}, {"iterations=10"});
    list.add("loading", {{.kind = Kernel, .duration = 100us, .firstUse = true}},
             {"streams=1", "iterations=1"});
    for (const int nodes : {4, 50, 500})
        list.add(fmt::format("graph-{}", nodes), {spin(20us)},
                 {"launch=graph", fmt::format("iterations={}", nodes)});
    for (const int nodes : {1, 30, 300})
        list.add(fmt::format("recapture-{}", nodes), {{.kind = Kernel, .repeat = nodes}},
                 {"launch=graph-each-time", "streams=1", "iterations=10"});
    for (const int threads : {1, 2, 4})
        list.add(fmt::format("threads-{}", threads), {spin(40us)},
                 {"iterations=100", fmt::format("host_threads={}", threads)});
    return std::move(list.workloads);
}

} // namespace streamscope
