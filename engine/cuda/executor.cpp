#include "cuda/executor.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Whether work could run long enough to keep CUPTI's records from a viewer. Then events cost little beside
/// it.
bool hasSlowWork(const Workload& workload)
{
    const auto isSlow = [](const Step& step) {
        return step.kind <= StepKind::Memset && step.duration >= 1ms;
    };
    return std::ranges::any_of(workload.steps, isSlow) ||
           std::ranges::max(workload.knobs.bufferSizes) >= mebibyte * 64;
}

TimerPolicy timerPolicyFor(const EngineContext& context, const Order& order)
{
    if (context.timing() != Timing::Cupti)
        return {.events = context.timing() == Timing::Events};
    return {.stamps = order.watched, .events = order.watched && hasSlowWork(order.workload)};
}

OwnedPool makeKeepingPool(int gpu)
{
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, gpu};
    auto pool = make<OwnedPool>("cudaMemPoolCreate", cudaMemPoolCreate, &properties);
    std::uint64_t threshold = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(pool.get(), cudaMemPoolAttrReleaseThreshold, &threshold),
          "cudaMemPoolSetAttribute");
    return pool;
}

int cudaPriority(Priority priority)
{
    int least = 0;
    int greatest = 0;
    check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "cudaDeviceGetStreamPriorityRange");
    return priority == Priority::High ? greatest : least;
}

std::string threadName(const Knobs& knobs, int thread)
{
    return knobs.threadCount() == 1 ? "host" : fmt::format("host {}", thread + 1);
}

} // namespace

Executor::Executor(const EngineContext& context, Publisher& publisher, const Order& order,
                   std::stop_token stop)
    : m_context(context),
      m_publisher(publisher),
      m_order(order),
      m_plan(order.workload),
      m_onStop(std::move(stop),
               [this] {
                   m_stop.request_stop();
                   m_context.setStop(true);
               }),
      m_shared{
          .workload = m_plan.workload(),
          .stop = m_stop.get_token(),
          .kernels = {order.workload, context.gpu(), context.timing() == Timing::Off && !order.mapsBlocks},
          .callbacks = {order.workload.knobs.callbackWork, callbackPoolSize(order.workload),
                        m_stop.get_token()},
          .defaultStream = context.identify(nullptr, 0),
          .timerPolicy = timerPolicyFor(context, order)},
      m_team(m_plan.knobs().threadCount()),
      m_handles(m_plan.knobs().streams),
      m_streams(m_plan.knobs().streams)
{
    if (order.mapsBlocks)
        m_shared.blocks.emplace();
    if (m_plan.knobs().allocation == Allocation::Pool)
        m_shared.pool = makeKeepingPool(context.gpu());
    for (const Step& step : order.workload.steps) {
        if (step.kind == StepKind::RecordEvent)
            m_shared.events[step.event] = makeEvent(cudaEventDisableTiming);
    }
    // In order and on one thread, because the driver deals out its hardware queues as streams are made.
    const StreamKind kind = m_plan.knobs().streamKind;
    for (StreamIndex index = 0; index < std::ssize(m_handles); ++index) {
        if (kind == StreamKind::Blocking || kind == StreamKind::NonBlocking) {
            m_handles[index] =
                make<OwnedStream>("cudaStreamCreateWithPriority", cudaStreamCreateWithPriority,
                                  kind == StreamKind::Blocking ? cudaStreamDefault : cudaStreamNonBlocking,
                                  cudaPriority(m_plan.knobs().priority(index)));
        }
    }
    m_team.run([this](int thread) { setUp(thread); });
    describeNames();

    // A graph's first launch uploads it, so there the rehearsal is the real thing.
    const Plan rehearsal{capturesPass() ? order.workload : warmUpFor(order.workload)};
    prepare(0, true);
    issueAll(rehearsal, {});
    verify(rehearsal);
}

Executor::~Executor()
{
    // After a failure, kernels and callbacks may still be using what is about to go.
    m_stop.request_stop();
    m_context.setStop(true);
    m_publisher.endPass({.ending = Ending::Failed});
    checkQuietly(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    m_streams.clear();
    checkQuietly(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); // Empties the default pool.
}

void Executor::forEachOperation(const Plan& plan, int thread, auto action)
{
    Plan::Cursor cursor = plan.cursor(thread);
    for (auto next = cursor.next(); next && !m_stop.stop_requested(); next = cursor.next()) {
        if (next->launchesGraph())
            launchIteration(plan, next->stream);
        else
            action(*m_streams[next->stream], *next->step);
    }
}

void Executor::launchIteration(const Plan& plan, StreamIndex index)
{
    LabStream& stream = *m_streams[index];
    const bool isKept = plan.knobs().launch == LaunchMode::GraphKept;
    // A kept graph is the real one in the rehearsal too, which uploads it.
    const auto nodes = (isKept ? m_plan : plan).graphNodes(index);
    if (!isKept)
        stream.makeGraph(nodes);
    stream.launchGraph();
    if (!isKept)
        stream.destroyGraph();
    for (const Step* node : nodes)
        stream.expect(*node);
}

void Executor::setUp(int thread)
{
    const Knobs& knobs = m_plan.knobs();
    ThreadLog::current().setName(threadName(knobs, thread));
    check(cudaSetDevice(m_context.gpu()), "cudaSetDevice");
    for (StreamIndex index = thread; index < knobs.streams; index += knobs.threadCount()) {
        m_streams[index] = std::make_unique<LabStream>(
            m_shared, index, makeStream(index), m_context.argumentsFor(index), m_context.stampsFor(index));
        if (knobs.launch == LaunchMode::GraphKept && m_plan.workload().loopsOn(index)) {
            const MutedScope muted;
            m_streams[index]->makeGraph(m_plan.graphNodes(index));
        }
    }
    if (!capturesPass())
        return;
    const MutedScope muted;
    for (StreamIndex index = thread; index < knobs.streams; index += knobs.threadCount())
        m_streams[index]->beginCapture();
    forEachOperation(m_plan, thread, [](LabStream& stream, const Step& step) { stream.issue(step); });
    for (StreamIndex index = thread; index < knobs.streams; index += knobs.threadCount())
        m_streams[index]->endCapture();
    for (StreamIndex index = thread; index < knobs.streams; index += knobs.threadCount())
        m_streams[index]->instantiateGraph();
}

StreamView Executor::makeStream(StreamIndex index)
{
    const Knobs& knobs = m_plan.knobs();
    if (knobs.streamKind == StreamKind::Default)
        return m_shared.defaultStream;
    if (knobs.streamKind != StreamKind::PerThread)
        return m_context.identify(m_handles[index].get(), 1 + index);
    // It is made at its first use.
    check(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
    return m_context.identify(cudaStreamPerThread, 1 + mostStreams + knobs.threadOf(index));
}

void Executor::describeNames()
{
    const Knobs& knobs = m_plan.knobs();
    m_publisher.describe([&](Transcript& transcript) {
        transcript.describeStream(m_shared.defaultStream.ref.id, StreamFlavour::LegacyDefault);
        for (StreamIndex index = 0; index < knobs.streams; ++index) {
            const std::uint32_t id = m_streams[index]->view().ref.id;
            if (m_handles[index]) {
                const bool blocks = knobs.streamKind == StreamKind::Blocking;
                transcript.describeStream(id, blocks ? StreamFlavour::Blocking : StreamFlavour::NonBlocking,
                                          cudaPriority(knobs.priority(index)),
                                          fmt::format("stream {}", index + 1));
            } else if (knobs.streamKind == StreamKind::PerThread) {
                transcript.describeStream(id, StreamFlavour::PerThread, 0,
                                          "stream of " + threadName(knobs, knobs.threadOf(index)));
            }
        }
        for (const ReadyKernel& kernel : m_shared.kernels.kernels())
            transcript.renameKernel(kernel.symbol, displayName(kernel.step));
    });
}

Publisher::Pass Executor::describePass(std::uint32_t pass)
{
    Publisher::Pass description{
        m_context.describe(m_plan.workload()), m_order.watched, {}, m_context.warnings()};
    description.info.request = m_order.id;
    description.info.pass = pass;
    for (const auto& stream : m_streams)
        description.streams.push_back(stream->view().ref);
    if (m_plan.knobs().launch != LaunchMode::Direct && m_context.timing() == Timing::Events)
        description.warnings.emplace_back(
            "CUDA events cannot see inside a graph, so each graph counts as one kernel.");
    if (const unsigned others = m_context.otherProcesses(); others > 0)
        description.warnings.push_back(
            fmt::format("{} using this GPU. It takes turns between processes, so times may be "
                        "longer and less steady.",
                        counted(others, "other process is", "other processes are")));
    description.poll = [this](Transcript& transcript) {
        for (const auto& stream : m_streams)
            stream->poll(m_clock, transcript);
    };
    return description;
}

void Executor::forEachStream(const std::function<void(LabStream&)>& action)
{
    const Knobs& knobs = m_plan.knobs();
    m_team.run([&](int thread) {
        for (StreamIndex index = thread; index < knobs.streams; index += knobs.threadCount())
            action(*m_streams[index]);
    });
}

void Executor::prepare(std::uint32_t pass, bool rehearsing)
{
    const MutedScope muted;
    m_shared.kernels.reloadFirstUse();
    if (m_shared.timerPolicy.stamps)
        m_clock.setStampClock(m_context.argumentsFor(0), m_context.stampsFor(0).front());
    if (m_shared.timerPolicy.events)
        m_clock.setEventClock();
    if (m_shared.blocks)
        m_shared.blocks->clear();
    m_context.clearCounters();
    forEachStream([&](LabStream& stream) { stream.prepare(pass, rehearsing); });
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

void Executor::issueAll(const Plan& plan, const std::function<void()>& atStart)
{
    const Knobs& knobs = plan.knobs();
    const auto issue = [&](int thread) {
        try {
            for (StreamIndex index = thread; capturesPass() && index < knobs.streams;
                 index += knobs.threadCount())
                m_streams[index]->launchGraph();
            if (capturesPass())
                return;
            forEachOperation(plan, thread, [](LabStream& stream, const Step& step) {
                stream.issue(step);
                stream.expect(step);
            });
        } catch (...) {
            m_stop.request_stop();
            throw;
        }
    };
    m_team.run(issue, atStart);
    synchronizeDevice();
    m_shared.callbacks.waitForPool();
}

void Executor::verify(const Plan& plan)
{
    for (int thread = 0; capturesPass() && thread < plan.knobs().threadCount(); ++thread)
        forEachOperation(plan, thread, [](LabStream& stream, const Step& step) { stream.expect(step); });
    if (const std::int64_t missing = m_shared.callbacks.unfinished(); missing != 0)
        throw GpuError(fmt::format("Wrong result: {} never ran.", counted(missing, "callback")));
    forEachStream([this](LabStream& stream) {
        if (!m_stop.stop_requested())
            stream.verify();
        stream.tidyUp();
    });
}

void Executor::runPass(std::uint32_t pass)
{
    // First, because it asks the driver about other processes. Right after that a launch takes 0.2 ms longer.
    Publisher::Pass description = describePass(pass);
    prepare(pass + 1, false);
    if (m_stop.stop_requested())
        return;
    Time origin;
    issueAll(m_plan, [&] { origin = m_publisher.beginPass(std::move(description)); });
    const Duration wall = monotonicNow() - origin;
    const Ending ending = m_stop.stop_requested() ? Ending::Stopped : Ending::Complete;
    m_publisher.closePass();
    verify(m_plan);
    m_publisher.endPass({ending, Interval{Time{}, Time{wall}}});
    if (m_shared.blocks)
        m_publisher.send(describePass(pass).info, m_shared.blocks->read(m_shared.kernels));
}

} // namespace streamscope
