#include "workload/source/statements.h"

#include "workload/plan.h"
#include "workload/source/snippets.h"

#include <set>

namespace streamscope::source {
namespace {

std::string grouped(std::int64_t number)
{
    std::string digits = std::to_string(number);
    for (auto at = std::ssize(digits) - 3; at > 0 && number >= 10'000; at -= 3)
        digits.insert(at, "'");
    return digits;
}

/// A user's name as part of an identifier: "first use" is "firstUse". The suffix keeps it from being a
/// keyword.
std::string identifier(std::string_view name, std::string_view suffix)
{
    std::string word;
    bool startsWord = false;
    for (const unsigned char c : name) {
        const bool fits = c < 128 && (std::isalpha(c) != 0 || (std::isdigit(c) != 0 && !word.empty()));
        if (fits)
            word += static_cast<char>(word.empty() ? std::tolower(c) : startsWord ? std::toupper(c) : c);
        startsWord = !fits;
    }
    // The runtime's own names begin so, and one of them is cudaLaunchKernel.
    if (word.empty() || word.starts_with("cu"))
        word = "my" + word;
    return word.ends_with(suffix) ? word : word + std::string{suffix};
}

/// Names that differ only in what an identifier leaves out, as "1 a" and "2 a" do, are told apart by a
/// number.
class Identifiers {
public:
    std::string take(std::string_view name, std::string_view suffix)
    {
        const std::string word = identifier(name, suffix);
        const int uses = ++m_uses[word];
        return uses == 1 ? word : word + std::to_string(uses);
    }

private:
    std::map<std::string, int> m_uses;
};

std::string durationLiteral(Duration duration)
{
    using namespace std::chrono_literals;
    if (duration % 1ms == 0ns)
        return fmt::format("{}ms", duration / 1ms);
    return duration % 1us == 0ns ? fmt::format("{}us", duration / 1us)
                                 : fmt::format("{}ns", duration.count());
}

void copy(Listing& out, const Step& step, const std::string& s)
{
    const bool toDevice = step.kind == StepKind::CopyToDevice;
    const bool toHost = step.kind == StepKind::CopyToHost;
    const std::string arguments =
        fmt::format("{1}[{0}], {2}[{0}], bytes({0}), cudaMemcpy{3}To{4}", s,
                    toDevice ? "buffer"
                    : toHost ? "host"
                             : "spare",
                    toDevice ? "host" : "buffer", toDevice ? "Host" : "Device", toHost ? "Host" : "Device");
    if (step.onDefaultStream)
        out.line("CHECK(cudaMemcpy({}));", arguments);
    else
        out.line("CHECK(cudaMemcpyAsync({}, stream[{}]));", arguments, s);
}

void synchronize(Listing& out, SyncScope scope, const std::string& s)
{
    if (scope == SyncScope::Device) {
        out.line("CHECK(cudaDeviceSynchronize());");
    } else if (scope == SyncScope::Stream) {
        out.line("CHECK(cudaStreamSynchronize(stream[{}]));", s);
    } else {
        out.line("CHECK(cudaEventRecord(finished[{0}], stream[{0}]));", s);
        out.line("CHECK(cudaEventSynchronize(finished[{}]));", s);
    }
}

} // namespace

std::string sizeLiteral(Bytes size)
{
    const std::string_view suffix = size >= gibibyte * 2 ? "ULL" : "";
    if (size >= mebibyte && size.count() % mebibyte.count() == 0)
        return fmt::format("{}{} << 20", size.count() / mebibyte.count(), suffix);
    return grouped(size.count());
}

BufferNeeds::BufferNeeds(const Workload& workload)
    : allocatesDevice(workload.knobs.allocation != Allocation::Preallocated),
      host(workload.has(usesHostBuffer)),
      pinsHost(host && workload.knobs.hostMemory == HostMemory::PinnedEachTime),
      standingHost(host && !pinsHost),
      spare(workload.has(usesSpareBuffer))
{
    device = allocatesDevice || workload.has(usesDeviceBuffer);
    standingDevice = device && !allocatesDevice;
    for (StreamIndex stream = 0; stream < workload.knobs.streams; ++stream) {
        standingDevice = standingDevice || runsOutsideAllocation(workload, stream, usesDeviceBuffer);
        standingHost = standingHost || runsOutsideAllocation(workload, stream, usesHostBuffer);
    }
}

Statements::Statements(const Workload& workload) : m_workload(workload), m_buffers(workload)
{
    Identifiers identifiers;
    std::map<std::tuple<std::string, StepKind, bool>, std::string> functions;
    for (const Step& step : workload.steps) {
        const bool usesEvent = step.kind == StepKind::RecordEvent || step.kind == StepKind::WaitEvent;
        if (usesEvent && !m_eventVariables.contains(step.event)) {
            m_events.push_back(step.event);
            m_eventVariables[step.event] = identifiers.take(step.event, "Event");
        }
        if (!isOwnKernel(step.kind) || !m_placeOfKernel.try_emplace(keyOf(step), m_kernels.size()).second)
            continue;
        std::string& function = functions[{displayName(step), step.kind, step.firstUse}];
        if (function.empty())
            function = identifiers.take(
                step.name.empty() && step.kind == StepKind::Kernel ? "spin" : displayName(step), "Kernel");
        m_kernels.push_back({step, function,
                             step.grid.isPercentOfGpu ? fmt::format("grid{}", m_kernels.size() + 1)
                                                      : std::to_string(step.grid.amount)});
    }
}

Statements::KernelKey Statements::keyOf(const Step& step)
{
    return {step.name,  step.kind,        step.firstUse, step.grid.amount, step.grid.isPercentOfGpu,
            step.block, step.sharedMemory};
}

void Statements::declareKernels(Listing& out) const
{
    if (m_workload.has(StepKind::Kernel) || m_workload.has(StepKind::ThrustTransform))
        out.paragraph(snippet::spin);
    if (m_workload.has(StepKind::ThrustTransform))
        out.paragraph(snippet::slowIncrement);
    if (m_workload.has(StepKind::MemoryKernel))
        out.paragraph(snippet::wrongElements);
    std::set<std::string> declared;
    for (const auto& [step, function, grid] : m_kernels) {
        const std::string_view rest = step.kind == StepKind::Kernel         ? snippet::spinKernel
                                      : step.kind == StepKind::MemoryKernel ? snippet::memoryKernel
                                                                            : snippet::fillKernel;
        if (declared.insert(function).second)
            out.paragraph(fmt::format("__global__ void {}{}", function, rest));
        // Asking about the kernel itself would load its code.
        if (step.firstUse && step.grid.isPercentOfGpu)
            out.paragraph(fmt::format("__global__ void {}Twin{}", function, rest));
        if (step.grid.isPercentOfGpu)
            out.line("int {};", grid);
    }
    if (std::ranges::any_of(m_kernels, [](const Kernel& kernel) { return kernel.step.grid.isPercentOfGpu; }))
        out.paragraph(snippet::shareOfGpu);
}

void Statements::setUpKernels(Listing& out) const
{
    std::vector<Kernel> kernels = m_kernels;
    // Steps can share a function, so its limit must only go up.
    std::ranges::stable_sort(kernels, {}, [](const Kernel& kernel) { return kernel.step.sharedMemory; });
    for (const auto& [step, function, grid] : kernels) {
        const std::string asked = step.firstUse && step.grid.isPercentOfGpu ? function + "Twin" : function;
        for (const std::string& each :
             step.sharedMemory > kibibyte * 48 ? std::set{function, asked} : std::set<std::string>{})
            out.line("CHECK(cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize, {}));",
                     each, sizeLiteral(step.sharedMemory));
        if (step.grid.isPercentOfGpu)
            out.line("{} = shareOfGpu({}, {}, {}, {});", grid, step.grid.amount, asked, step.block,
                     sizeLiteral(step.sharedMemory));
    }
}

bool Statements::doesAnything(const Step& step) const
{
    return (step.kind != StepKind::Allocate && step.kind != StepKind::Release) || m_buffers.allocatesDevice ||
           m_buffers.pinsHost;
}

void Statements::write(Listing& out, const Step& step, const std::string& s) const
{
    switch (step.kind) {
    case StepKind::Kernel:
    case StepKind::MemoryKernel:
    case StepKind::FillKernel:
        out.block(step.firstUse ? "if (timing)" : "", [&] { launch(out, step, s); });
        break;
    case StepKind::ThrustFill:
    case StepKind::ThrustTransform:
    case StepKind::ThrustSort:
    case StepKind::ThrustReduce:
    case StepKind::ThrustScan: callThrust(out, step, s); break;
    case StepKind::DeviceVector:
        out.line("{{ thrust::device_vector<unsigned> temporary(count({})); }}", s);
        break;
    case StepKind::CopyToDevice:
    case StepKind::CopyToHost:
    case StepKind::CopyOnDevice: copy(out, step, s); break;
    case StepKind::Memset:
        if (step.onDefaultStream)
            out.line("CHECK(cudaMemset(buffer[{0}], 1, bytes({0})));", s);
        else
            out.line("CHECK(cudaMemsetAsync(buffer[{0}], 1, bytes({0}), stream[{0}]));", s);
        break;
    case StepKind::RecordEvent:
        out.line("CHECK(cudaEventRecord({}, stream[{}]));", eventVariable(step.event), s);
        break;
    case StepKind::WaitEvent:
        out.line("CHECK(cudaStreamWaitEvent(stream[{}], {}));", s, eventVariable(step.event));
        break;
    case StepKind::Sleep: out.line("hostWork({});", durationLiteral(step.duration)); break;
    case StepKind::Callback: {
        const bool handsOff = m_workload.knobs.callbackWork == CallbackWork::HandedOff;
        const bool older = step.api == CallbackApi::StreamAddCallback;
        out.line("CHECK({}(stream[{}], []({}void*) {{ {}({}); }}, nullptr{}));", nameOf(step.api), s,
                 older ? "cudaStream_t, cudaError_t, " : "", handsOff ? "threadPool.add" : "hostWork",
                 durationLiteral(step.duration), older ? ", 0" : "");
        break;
    }
    case StepKind::Synchronize: synchronize(out, step.scope, s); break;
    case StepKind::Allocate: allocate(out, s); break;
    case StepKind::Release: release(out, s); break;
    }
}

void Statements::launch(Listing& out, const Step& step, const std::string& s) const
{
    const Kernel& kernel = m_kernels[m_placeOfKernel.at(keyOf(step))];
    out.line("{}<<<{}, {}, {}{}>>>({});", kernel.function, kernel.grid, step.block,
             sizeLiteral(step.sharedMemory), step.onDefaultStream ? "" : fmt::format(", stream[{}]", s),
             step.kind == StepKind::Kernel ? grouped(step.duration.count())
                                           : fmt::format("buffer[{0}], count({0})", s));
    out.line("CHECK(cudaGetLastError());");
}

void Statements::callThrust(Listing& out, const Step& step, const std::string& s) const
{
    const Knobs& knobs = m_workload.knobs;
    const bool ownScratch = knobs.thrustScratch != ThrustScratch::Default && usesScratch(step.kind);
    std::string more;
    if (step.kind == StepKind::ThrustFill)
        more = ", 1u";
    else if (step.kind == StepKind::ThrustTransform)
        more = fmt::format(", buffer[{}], SlowIncrement{{{}}}", s, grouped(step.duration.count()));
    else if (step.kind == StepKind::ThrustScan)
        more = fmt::format(", spare[{}]", s);
    out.line("{1}(thrust::cuda::{2}{3}.on(stream[{0}]), buffer[{0}], buffer[{0}] + count({0}){4});", s,
             displayName(step), nameOf(knobs.thrustPolicy), ownScratch ? fmt::format("(scratch[{}])", s) : "",
             more);
}

void Statements::allocate(Listing& out, const std::string& s) const
{
    switch (m_workload.knobs.allocation) {
    case Allocation::Preallocated: break;
    case Allocation::Malloc:
    case Allocation::MallocFree: out.line("CHECK(cudaMalloc(&buffer[{0}], bytes({0})));", s); break;
    case Allocation::Async:
        out.line("CHECK(cudaMallocAsync(&buffer[{0}], bytes({0}), stream[{0}]));", s);
        break;
    case Allocation::Pool:
        out.line("CHECK(cudaMallocFromPoolAsync(&buffer[{0}], bytes({0}), pool, stream[{0}]));", s);
        break;
    case Allocation::Caching: out.line("buffer[{0}] = (unsigned*)cache[{0}].allocate(bytes({0}));", s); break;
    }
    if (m_buffers.pinsHost)
        out.line("CHECK(cudaMallocHost(&host[{0}], bytes({0})));", s);
}

void Statements::release(Listing& out, const std::string& s) const
{
    if (m_buffers.pinsHost)
        out.line("CHECK(cudaFreeHost(host[{}]));", s);
    switch (m_workload.knobs.allocation) {
    case Allocation::Preallocated: break;
    case Allocation::Malloc: out.line("freeLater[{0}].push_back(buffer[{0}]);", s); break;
    case Allocation::MallocFree: out.line("CHECK(cudaFree(buffer[{}]));", s); break;
    case Allocation::Async:
    case Allocation::Pool: out.line("CHECK(cudaFreeAsync(buffer[{0}], stream[{0}]));", s); break;
    case Allocation::Caching: out.line("cache[{0}].deallocate((char*)buffer[{0}], bytes({0}));", s); break;
    }
    if (m_buffers.pinsHost && m_buffers.standingHost)
        out.line("host[{0}] = standingHost[{0}];", s);
    if (m_buffers.allocatesDevice && m_buffers.standingDevice)
        out.line("buffer[{0}] = standingBuffer[{0}];", s);
}

} // namespace streamscope::source
