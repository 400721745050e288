#include "explain/snippet_evidence.h"

#include <set>

namespace streamscope {
namespace {

/// Copies the other way count from this share of the time.
constexpr int leastOtherWayPercent = 10;

struct Signs {
    bool python = false;
    bool jax = false;
    bool cupy = false;
    bool tensorFlow = false;
    bool cppSource = false;
    bool runtimeCall = false;
    bool runtimeLaunch = false;
    bool driverLaunch = false;
};

bool isCuPys(std::string_view kernel)
{
    return kernel.starts_with("cupy_") || kernel.starts_with("cupyx_");
}

Signs signsIn(const Trace& trace)
{
    Signs signs;
    signs.python = std::ranges::any_of(trace.info().processes, [](const ProcessInfo& process) {
        return contains(lowercase(process.name), "python");
    });
    for (const std::string_view name : trace.catalog().strings()) {
        signs.python |= contains(name, ".py:") || contains(name, ".py(");
        signs.jax |= name.starts_with("PjitFunction") || contains(name, "jax.Array");
        signs.cupy |= isCuPys(name);
        signs.tensorFlow |= contains(name, "tensorflow::");
        signs.cppSource |= contains(name, ".cu:") || contains(name, ".cpp:");
        signs.runtimeCall |= name.starts_with("cuda");
        signs.runtimeLaunch |= name.starts_with("cudaLaunch");
        signs.driverLaunch |= name.starts_with("cuLaunch");
    }
    return signs;
}

/// What a call issued, or for a stream's synchronize, what the call straight before it did.
SpanDetail workEndedBy(const Recording& recording, CommandIndex index)
{
    const RecordedCall& call = recording.calls[index];
    if (call.role == CallRole::StreamSync && call.previous != noIndex &&
        recording.program.commands[index].gap < longGap)
        index = call.previous;
    const HostCommand& command = recording.program.commands[index];
    return command.workCount == 1 ? recording.detailOf(command.firstWork) : SpanDetail{};
}

} // namespace

Library libraryOf(const Recording& recording, WorkIndex near)
{
    const Trace& trace = *recording.trace;
    if (near != noIndex && isCuPys(trace.name(recording.work[near].span)))
        return Library::CuPy;
    const Signs signs = signsIn(trace);
    if (recording.framework == Framework::PyTorch) {
        const bool isLibTorch =
            signs.cppSource && !signs.python && trace.info().profiler != Profiler::PyTorch;
        return isLibTorch ? Library::Unknown : Library::PyTorch;
    }
    if (signs.jax)
        return Library::Jax;
    if (signs.cupy)
        return Library::CuPy;
    if (signs.python || signs.tensorFlow || recording.framework == Framework::Xla)
        return Library::Unknown;
    // Other languages compile their kernels as they run, and so launch them through the driver.
    const bool launchesAsCpp = signs.runtimeLaunch || signs.cppSource || !signs.driverLaunch;
    return signs.runtimeCall && launchesAsCpp ? Library::CudaRuntime : Library::Unknown;
}

Evidence copyEvidenceAt(const Recording& recording, CommandIndex index)
{
    const CopyDirection direction = workEndedBy(recording, index).direction;
    const bool isUpload = direction == CopyDirection::HostToDevice;
    if (!isUpload && direction != CopyDirection::DeviceToHost)
        return Evidence::None;
    const CopyDirection opposite = isUpload ? CopyDirection::DeviceToHost : CopyDirection::HostToDevice;
    double all = 0;
    double otherWay = 0;
    for (CommandIndex other = 0; other < recording.calls.size(); ++other) {
        const RecordedCall& call = recording.calls[other];
        if (call.blame != recording.calls[index].blame)
            continue;
        const SpanDetail copy = workEndedBy(recording, other);
        const auto length = static_cast<double>(call.time.length().count());
        // Reading a number has advice of its own.
        const bool isValue = isUpload && copy.bytes > Bytes{} && copy.bytes <= Bytes{16};
        otherWay += copy.direction == opposite && !isValue ? length : 0;
        all += copy.direction == opposite || copy.direction == direction ? length : 0;
    }
    if (otherWay * 100 > all * leastOtherWayPercent)
        return Evidence::BothWays;
    return isUpload ? Evidence::Upload : Evidence::Download;
}

bool allocatesPlainly(const Recording& recording, Cause cause)
{
    return std::ranges::all_of(recording.calls, [&](const RecordedCall& call) {
        if (call.blame != cause || (call.role != CallRole::Malloc && call.role != CallRole::Free))
            return true;
        const std::string_view name = recording.trace->name(call.span);
        return name == "cudaMalloc" || name == "cudaFree";
    });
}

std::size_t queuesInUseLike(const Recording& recording, WorkIndex index)
{
    const Program& program = recording.program;
    std::set<std::uint32_t> queues;
    for (WorkIndex other = 0; other < program.work.size(); ++other) {
        const Work& work = program.work[other];
        if (work.queue != noIndex && work.kind == program.work[index].kind &&
            program.gpuOf(other) == program.gpuOf(index))
            queues.insert(work.queue);
    }
    return queues.size();
}

} // namespace streamscope
