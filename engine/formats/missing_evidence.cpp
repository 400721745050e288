#include "formats/missing_evidence.h"

#include "base/quantities.h"
#include "trace/page_migrations.h"
#include "trace/trace_builder.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

struct Census {
    std::size_t work = 0;
    std::size_t workWithoutCall = 0;
    std::size_t migrations = 0; ///< Those that no call asked for. They are not counted as work here.
    Bytes migrated;
    std::size_t kernels = 0;
    std::size_t kernelsWithQueue = 0;
    std::size_t kernelsWithShape = 0;
    std::size_t hostCopiesOfUnknownMemory = 0;
    std::size_t waits = 0;
    std::size_t waitsWithTarget = 0;
    std::size_t hostFunctions = 0;
    std::size_t emptyGraphs = 0;
    std::size_t ranges = 0;
    std::size_t sites = 0;
    std::size_t overheads = 0;
};

Census censusOf(const Trace& trace)
{
    Census census;
    const auto count = [](std::size_t& counter, bool applies) { counter += applies ? 1 : 0; };
    for (const SpanId id : trace.spanIds()) {
        const SpanDetail& detail = trace.detail(id);
        if (isPageMigration(detail, trace.name(id)) && trace.callOf(id) == SpanId::None) {
            ++census.migrations;
            census.migrated = std::min(census.migrated + detail.bytes, MagnitudeGuard::largestSize);
            continue;
        }
        const CallRole role = trace.role(id);
        const bool isWait =
            role == CallRole::StreamWaitEvent || role == CallRole::StreamSync || role == CallRole::EventSync;
        count(census.work, isGpuWork(detail.kind));
        count(census.workWithoutCall, isGpuWork(detail.kind) && trace.callOf(id) == SpanId::None);
        count(census.kernels, detail.kind == SpanKind::Kernel);
        count(census.kernelsWithQueue,
              detail.kind == SpanKind::Kernel && detail.channel != ChannelId::Unknown);
        count(census.kernelsWithShape, detail.shape.grid.count() > 0);
        count(census.hostCopiesOfUnknownMemory,
              (detail.direction == CopyDirection::HostToDevice && detail.source == MemoryKind::Unknown) ||
                  (detail.direction == CopyDirection::DeviceToHost &&
                   detail.destination == MemoryKind::Unknown));
        count(census.waits, isWait);
        count(census.waitsWithTarget,
              isWait && (detail.event != EventId::None || detail.stream != LaneId::None));
        count(census.hostFunctions, role == CallRole::HostFunction);
        count(census.emptyGraphs, role == CallRole::GraphLaunch && isGraphWithoutKernels(trace, id));
        count(census.ranges, detail.kind == SpanKind::Range);
        count(census.sites, detail.site != StringId::Empty);
        count(census.overheads, detail.kind == SpanKind::Overhead);
    }
    return census;
}

constexpr std::string_view ownRecorder = "`streamscope record`";

/// How each profiler is made to record one thing.
struct Options {
    std::string_view pytorch = ownRecorder;
    std::string_view xla = ownRecorder;
    std::string_view nsight = ownRecorder;
    std::string_view nvprof = ownRecorder;

    std::string_view of(Profiler profiler) const
    {
        switch (profiler) {
        case Profiler::PyTorch: return pytorch;
        case Profiler::Xla: return xla;
        case Profiler::NsightSystems: return nsight;
        case Profiler::Nvprof: return nvprof;
        case Profiler::Streamscope:
        case Profiler::Other: break;
        }
        return ownRecorder;
    }
};

constexpr std::string_view bothActivities = "`activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]`";

struct Lack {
    std::string_view what; ///< Empty for one that seldom matters.
    std::string note;
};

std::vector<Lack> lacksOf(const Trace& trace)
{
    const TraceInfo& info = trace.info();
    if (!info.isFromOtherProfiler())
        return {};
    std::vector<Lack> notes;
    const auto note = [&](std::string_view what, std::string_view lack, const Options& options = {}) {
        notes.push_back({what, fmt::format("{} Record with {}.", lack, options.of(info.profiler))});
    };
    const Census census = censusOf(trace);
    const Options callsAndWork{bothActivities, "`device_tracer_level=1` and `host_tracer_level=2`",
                               "`nsys profile --trace=cuda`", "`nvprof --profile-api-trace all`"};
    if (census.migrations > 0)
        notes.emplace_back(
            "", fmt::format("{} moved {} of unified memory. No call launches these: the driver moves "
                            "a page when it is touched "
                            "where it is not, and the kernel or thread waits meanwhile. "
                            "cudaMemPrefetchAsync moves pages ahead of time.",
                            counted(census.migrations, "page migration"), formatBytes(census.migrated)));
    if (census.work == 0 && census.migrations == 0) {
        // A range says nothing of what its file has.
        if (!trace.outcome().window)
            note("GPU work", "The file has no GPU work, so there is nothing to explain.", callsAndWork);
        return notes;
    }
    if (census.work > 0 && census.workWithoutCall == census.work)
        note("launches", "The file has no launches, so no wait can be traced to the host.", callsAndWork);
    else if (census.workWithoutCall > 0)
        notes.emplace_back(
            "some launches",
            fmt::format("{} of {} have no launch in the file, so what held them up is not known. "
                        "Start the profiler before they are launched.",
                        census.workWithoutCall, counted(census.work, "GPU operation")));
    if (census.emptyGraphs > 0)
        note("its graphs' kernels",
             "The file has graph launches without their kernels, whose time shows as idle.",
             {.nsight = "`nsys profile --cuda-graph-trace=node`"});
    if (info.profiler == Profiler::Xla)
        note("most waits",
             "JAX and TensorFlow record few of their waits, so host-sync and event-wait can go unseen.");
    else if (census.waits > 0 && census.waitsWithTarget == 0)
        note("what each wait was for",
             "The file does not say which stream or event a wait was for, so host-sync and event-wait are "
             "inferred.",
             {.pytorch =
                  "`experimental_config=torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True)`",
              .nsight = "`nsys profile --trace=cuda --cuda-event-trace=true`"});
    if (census.kernels > 0 &&
        (census.kernelsWithShape == 0 ||
         std::ranges::all_of(info.devices, [](const DeviceInfo& gpu) { return gpu.smCount == 0; })))
        note("the kernels' sizes",
             "The file lacks the kernels' geometry or the GPU's limits, so gpu-full cannot be found and a "
             "predicted gain may be too high.");
    if (census.hostCopiesOfUnknownMemory > 0)
        note("which memory is pinned",
             "The file does not say whether host memory was pinned, so pageable-copy cannot be found.");
    if (census.hostFunctions > 0)
        note("host callbacks",
             "The file has the calls that queue host callbacks but not their running, so host-callback "
             "cannot be found.");
    if (info.profiler == Profiler::PyTorch && census.ranges == 0)
        note("operators", "The file has no operators, so findings name only CUDA calls.",
             {.pytorch = bothActivities});
    else if (info.profiler == Profiler::PyTorch && census.sites == 0)
        note("Python frames", "The file has no Python frames, so findings name no line of the program.",
             {.pytorch = "`with_stack=True`"});

    std::vector<std::string_view> causes{"pool-release"};
    if (census.kernelsWithQueue == 0)
        causes.insert(causes.begin(), "hardware-queue");
    const auto knowsFlavour = [](const Lane& lane) { return lane.flavour != StreamFlavour::Unknown; };
    if (std::ranges::none_of(trace.catalog().lanes(), knowsFlavour))
        causes.emplace_back("default-stream");
    if (census.overheads == 0)
        causes.insert(causes.end(), {"lazy-loading", "launch-queue-full"});
    note("",
         fmt::format("The file has no direct evidence for {} or launch-blocking.", fmt::join(causes, ", ")));
    return notes;
}

} // namespace

std::vector<std::string> missingEvidence(const Trace& trace)
{
    std::vector<std::string> notes;
    std::ranges::transform(lacksOf(trace), std::back_inserter(notes), &Lack::note);
    return notes;
}

bool isGraphWithoutKernels(const Trace& trace, SpanId call)
{
    return trace.role(call) == CallRole::GraphLaunch &&
           std::ranges::none_of(trace.workOf(call),
                                [&trace](SpanId work) { return trace.kind(work) == SpanKind::Kernel; });
}

std::string lacksInBrief(const Trace& trace)
{
    std::vector<std::string_view> lacks;
    std::ranges::transform(lacksOf(trace), std::back_inserter(lacks), &Lack::what);
    std::erase(lacks, "");
    return lacks.empty() ? "" : fmt::format("The file lacks: {}.", fmt::join(lacks, ", "));
}

} // namespace streamscope
