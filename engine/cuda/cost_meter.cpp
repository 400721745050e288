#include "cuda/cost_meter.h"

#include "base/quantile.h"
#include "cuda/block.h"
#include "cuda/handles.h"
#include "cuda/kernel_arguments.h"
#include "cuda/kernels.h"
#include "record/cupti/cupti_recorder.h"
#include "trace/recorder_costs.h"

#include <sched.h>

#include <thread>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr int rounds = 7;
/// CUPTI stops a call for tens of microseconds once in about a hundred, and a round must hold some of those.
constexpr int callsInRound = 320;
constexpr int graphNodes = 320;
/// What a program touches between two calls, and before a rare one. That pushes the recorder out of the
/// caches.
constexpr Bytes littleOwnWork = kibibyte * 96;
constexpr Bytes muchOwnWork = mebibyte * 4;
/// Long enough to queue that many launches behind it.
constexpr Duration holdUp = 5ms;

/// A launch costs more from one processor than from another, so both halves are timed on the same.
class OnProcessor {
public:
    explicit OnProcessor(int processor)
    {
        cpu_set_t only{};
        CPU_SET(std::max(processor, 0), &only);
        sched_getaffinity(0, sizeof m_earlier, &m_earlier);
        sched_setaffinity(0, sizeof only, &only);
    }
    ~OnProcessor() { sched_setaffinity(0, sizeof m_earlier, &m_earlier); }
    OnProcessor(const OnProcessor&) = delete;
    OnProcessor& operator=(const OnProcessor&) = delete;

private:
    cpu_set_t m_earlier{};
};

using Timings = std::map<CostKind, Duration>;

class Meter {
public:
    Meter()
    {
        *m_host.data<int>() = 0;
        check(cudaMemset(m_device.data(), 0, sizeof(int)), "cudaMemset");
        check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    }

    /// The median of the rounds, which are means.
    Timings run(int processor)
    {
        const OnProcessor pinned{processor};
        for (int round = 0; round < rounds; ++round) {
            timeCalls();
            timeAllocations();
            timeModule();
            timeGraph();
            note(CostKind::Kernel, timeOnGpu([this] { launchMany(); }) / graphNodes);
        }
        Timings timings;
        for (auto& [kind, samples] : m_samples)
            timings[kind] = quantileOf(samples, 0.5);
        return timings;
    }

private:
    void note(CostKind kind, Duration time) { m_samples[kind].push_back(time); }

    Duration timeOf(auto call, Bytes ownWork = muchOwnWork)
    {
        for (std::size_t at = 0; at < ownWork.size(); at += 64)
            ++m_ownData[at];
        const Time start = monotonicNow();
        call();
        return monotonicNow() - start;
    }
    void timeEach(CostKind kind, auto call)
    {
        Duration sum{};
        for (int index = 0; index < callsInRound; ++index)
            sum += timeOf(call, littleOwnWork);
        note(kind, sum / callsInRound);
    }
    Duration timeOnGpu(auto issue)
    {
        launch(holdUp);
        record(m_start);
        issue();
        record(m_end);
        wait();
        float milliseconds = 0;
        check(cudaEventElapsedTime(&milliseconds, m_start.get(), m_end.get()), "cudaEventElapsedTime");
        return std::chrono::round<Duration>(std::chrono::duration<float, std::milli>{milliseconds});
    }

    void launch(Duration length = {})
    {
        KernelArguments arguments{.stop = {m_host.data<int>(), m_device.data<int>()},
                                  .nanoseconds = static_cast<std::uint64_t>(length.count())};
        void* address = &arguments;
        check(cudaLaunchKernel(bareSpinKernel, 1, 32, &address, 0, stream()), "cudaLaunchKernel");
    }
    void launchMany()
    {
        for (int index = 0; index < graphNodes; ++index)
            launch();
    }
    void readBack()
    {
        check(cudaMemcpyAsync(m_host.data(), m_device.data(), sizeof(int), cudaMemcpyDeviceToHost, stream()),
              "cudaMemcpyAsync");
    }
    void record(const OwnedEvent& event) { check(cudaEventRecord(event.get(), stream()), "cudaEventRecord"); }
    void wait() { check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize"); }
    cudaStream_t stream() const { return m_stream.get(); }

    void timeCalls()
    {
        timeEach(CostKind::Launch, [this] { launch(); });
        timeEach(CostKind::Memset, [this] {
            check(cudaMemsetAsync(m_device.data(), 0, sizeof(int), stream()), "cudaMemsetAsync");
        });
        timeEach(CostKind::Event, [this] { record(m_mark); });
        wait();
        timeEach(CostKind::Call, [this] { check(cudaEventQuery(m_mark.get()), "cudaEventQuery"); });
        timeEach(CostKind::Wait, [this] { wait(); });
        timeEach(CostKind::Copy, [this] { readBack(); });
        wait();
        timeEach(CostKind::ReadBack, [this] {
            readBack();
            wait();
        });
    }

    void timeAllocations()
    {
        // Both are small enough to come from memory that the driver has mapped already.
        const Block keepsPool = Block::streamOrdered(kibibyte, {stream()}, nullptr);
        const auto timePairs = [this](CostKind kind, auto allocate) {
            timeEach(kind, [&] { allocate().free(); });
            m_samples[kind].back() /= 2;
        };
        timePairs(CostKind::Allocation, [] { return Block::device(kibibyte); });
        timePairs(CostKind::PoolAllocation,
                  [this] { return Block::streamOrdered(kibibyte, {stream()}, nullptr); });
    }

    void timeModule()
    {
        OwnedLibrary library;
        note(CostKind::ModuleLoad, timeOf([&] {
                 library = make<OwnedLibrary>("cudaLibraryLoadData", cudaLibraryLoadData, firstUseImage(),
                                              nullptr, nullptr, 0U, nullptr, nullptr, 0U);
                 cudaKernel_t kernel = nullptr;
                 check(cudaLibraryGetKernel(&kernel, library.get(), firstUseSymbol), "cudaLibraryGetKernel");
                 cudaFuncAttributes attributes{};
                 check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
             }));
        note(CostKind::ModuleUnload, timeOf([&] { library.reset(); }));
    }

    void timeGraph()
    {
        check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
        static_assert(callsInRound == graphNodes);
        timeEach(CostKind::CapturedCall, [this] { launch(); });
        auto graph = make<OwnedGraph>("cudaStreamEndCapture", [this](cudaGraph_t* made) {
            return cudaStreamEndCapture(stream(), made);
        });
        OwnedGraphExec executable;
        const auto timeNodes = [this](CostKind kind, auto call) {
            note(kind, timeOf(call) / graphNodes);
            wait();
        };
        const auto launchGraph = [&] {
            check(cudaGraphLaunch(executable.get(), stream()), "cudaGraphLaunch");
        };
        timeNodes(CostKind::Instantiation, [&] {
            executable = make<OwnedGraphExec>("cudaGraphInstantiate", cudaGraphInstantiateWithFlags,
                                              graph.get(), 0ULL);
        });
        timeNodes(CostKind::GraphDestruction, [&] { graph.reset(); });
        timeNodes(CostKind::FirstGraphLaunch, launchGraph);
        timeNodes(CostKind::GraphLaunch, launchGraph);
        note(CostKind::GraphNode, timeOnGpu(launchGraph) / graphNodes);
        timeNodes(CostKind::ExecutableDestruction, [&] { executable.reset(); });
    }

    OwnedStream m_stream =
        make<OwnedStream>("cudaStreamCreateWithFlags", cudaStreamCreateWithFlags, cudaStreamNonBlocking);
    OwnedEvent m_start = makeEvent(cudaEventDefault);
    OwnedEvent m_end = makeEvent(cudaEventDefault);
    OwnedEvent m_mark = makeEvent(cudaEventDisableTiming);
    Block m_host = Block::pinned(kibibyte);
    Block m_device = Block::device(kibibyte);
    std::vector<std::uint8_t> m_ownData = std::vector<std::uint8_t>(muchOwnWork.size());
    std::map<CostKind, std::vector<Duration>> m_samples;
};

Timings timeKinds(int gpu, int processor)
{
    check(cudaSetDevice(gpu), "cudaSetDevice");
    return Meter{}.run(processor);
}

} // namespace

std::vector<RecorderCost> measureRecorderCosts(int gpu)
{
    const int processor = sched_getcpu();
    const Timings alone = timeKinds(gpu, processor);
    check(cudaDeviceReset(), "cudaDeviceReset"); // The recorder must be there before the context.

    CuptiRecorder& recorder = CuptiRecorder::start({.tracer = {.isUsersProgram = true}});
    const std::jthread collector{[&recorder](const std::stop_token& stop) {
        for (Transcript nowhere{ProcessId::Unknown}; !stop.stop_requested();
             std::this_thread::sleep_for(15ms))
            recorder.collect(nowhere, CuptiRecorder::Flush::Finished);
    }};
    Timings added = timeKinds(gpu, processor);
    for (auto& [kind, time] : added)
        time = std::max(time - alone.at(kind), 0ns);
    added[CostKind::ReadBack] =
        std::max(added[CostKind::ReadBack] - added[CostKind::Copy] - added[CostKind::Wait], 0ns);

    std::vector<RecorderCost> costs;
    costs.reserve(added.size());
    for (const auto& [kind, time] : added)
        costs.push_back({std::string{nameOf(kind)}, time});
    return costs;
}

} // namespace streamscope
