#include "analysis/call_context.h"
#include "analysis/findings.h"

#include "base/quantities.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Writes one finding's text, about the wait that cost the most.
class Describer {
public:
    Describer(Finding& finding, const CauseTally& tally, const Recording& recording)
        : m_finding(finding),
          m_tally(tally),
          m_recording(recording),
          m_trace(*recording.trace),
          m_isPython(m_trace.info().profiler == Profiler::PyTorch)
    {
        if (tally.longest.empty())
            return;
        const Node node = tally.longest.front().node;
        m_command = node.isWork ? recording.work[node.index].command : node.index;
        m_work = node.isWork ? node.index : recording.longestAwaitedBy(node.index);
        m_context = contextOf(recording, m_command);
        if (recording.calls[m_command].span != SpanId::None)
            m_call = m_trace.name(recording.calls[m_command].span);
    }

    void run();

private:
    void hostSync();
    void deviceFree();
    void hostAlloc();
    void poolRelease();
    void pageableCopy();
    void defaultStream();
    void eventWait();
    void hostCallback();
    void lazyLoading();
    void launchBlocking();
    void launchBound();
    void launchQueueFull();
    void hardwareQueue();
    void copyEngine();
    void gpuFull();
    void blockingCall();
    void hostBusy();
    void addAssumptions();

    /// "cudaStreamSynchronize in aten::item at train.py(40)".
    std::string callInContext() const
    {
        std::string text = m_call;
        if (!m_context.operation.empty())
            text += " in " + m_context.operation;
        if (!m_context.site.empty())
            text += " at " + m_context.site;
        return text;
    }
    /// "20 times, for 19.8 ms in all".
    std::string howOften() const
    {
        return m_tally.count == 1
                   ? fmt::format("once, for {}", formatDuration(m_tally.total))
                   : fmt::format("{} times, for {} in all", m_tally.count, formatDuration(m_tally.total));
    }
    std::string longestWait() const
    {
        if (m_work == noIndex || m_recording.work[m_work].command == m_command)
            return {};
        return fmt::format(" The longest wait was for {}.", workLabel(m_recording, m_work));
    }
    std::string holder() const
    {
        const WorkIndex heldBy = m_work == noIndex ? noIndex : m_recording.work[m_work].heldBy;
        return heldBy == noIndex ? "other work" : workLabel(m_recording, heldBy);
    }
    std::string subject() const { return m_work == noIndex ? "work" : workLabel(m_recording, m_work); }
    bool isIn(std::string_view operation) const { return contains(m_context.operation, operation); }
    void advise(std::string advice, std::string_view cuda, std::string_view python = {})
    {
        m_finding.advice = std::move(advice);
        m_finding.fix = m_isPython && !python.empty() ? python : cuda;
    }

    Finding& m_finding;
    const CauseTally& m_tally;
    const Recording& m_recording;
    const Trace& m_trace;
    bool m_isPython;
    CommandIndex m_command = noIndex;
    WorkIndex m_work = noIndex; ///< The work that waited, or that the call waited for.
    std::string m_call = "a call";
    CallContext m_context;
};

void Describer::run()
{
    constexpr auto describers = std::to_array<void (Describer::*)()>(
        {&Describer::hostSync, &Describer::deviceFree, &Describer::hostAlloc, &Describer::poolRelease,
         &Describer::pageableCopy, &Describer::defaultStream, &Describer::eventWait, &Describer::hostCallback,
         &Describer::lazyLoading, &Describer::launchBlocking, &Describer::launchBound,
         &Describer::launchQueueFull, &Describer::hardwareQueue, &Describer::copyEngine, &Describer::gpuFull,
         &Describer::blockingCall, &Describer::hostBusy});
    static_assert(describers.size() == causeCount);
    (this->*describers[indexOf(m_finding.cause)])();
    if (m_tally.total == 0ns)
        m_finding.summary =
            fmt::format("Nothing waited for this in the recording, because another cause kept the work "
                        "in turn already. Once that is fixed, this will, in {}.",
                        counted(m_tally.count, "place"));
    addAssumptions();
}

void Describer::addAssumptions()
{
    std::vector<std::string>& assumptions = m_finding.assumptions;
    if (m_tally.inferred > m_tally.total / 2)
        assumptions.emplace_back(
            "The trace does not record this mechanism. The timing of the waits points to it.");
    if (!m_finding.predictedWall)
        return;
    if (m_recording.issuingThreads > 1) {
        assumptions.push_back(
            fmt::format("{} threads issue work, and a trace shows no mutexes or queues. The "
                        "prediction keeps the hand-offs between them that their timing suggests.",
                        m_recording.issuingThreads));
    }
    if (m_recording.unboundEventWaits > 0 && m_finding.cause != Cause::EventWait) {
        assumptions.emplace_back(
            "The trace does not say what each cudaStreamWaitEvent waited for. The prediction "
            "keeps only the waits that held work up in the recording.");
    }
}

void Describer::hostSync()
{
    const bool inLibrary = isIn("thrust::") || isIn("aten::");
    const bool polls = m_recording.calls[m_command].role == CallRole::Query;
    m_finding.title =
        inLibrary ? fmt::format("{} waits for the GPU", m_context.operation)
                  : fmt::format("{}{} keeps the host from issuing work", polls ? "Polling " : "", m_call);
    m_finding.summary = fmt::format("{} blocked the host {}, while it had more work to issue.{}",
                                    callInContext(), howOften(), longestWait());
    m_finding.ordering =
        "The wait let the host use the result, and made later work in other streams start after it. "
        "Where those need it, use cudaEventRecord and cudaStreamWaitEvent, and synchronize before the "
        "host reads.";
    if (isIn("thrust::")) {
        advise("Use the par_nosync policy, and synchronize once at the end. An algorithm that returns a "
               "value to the "
               "host still waits: have CUB leave the value on the GPU.",
               fmt::format("{}(thrust::cuda::par_nosync.on(stream), ...);", m_context.operation));
    } else if (isIn("aten::item") || isIn("aten::is_nonzero") || isIn("_local_scalar_dense")) {
        advise("Reading a tensor's value (.item(), float(), an if on it) waits for its stream. Keep it on "
               "the GPU and "
               "read it once, later.",
               "totals.append(total)  # not total.item(); then once: torch.stack(totals).tolist()");
    } else if (isIn("aten::to") || isIn("aten::copy_") || isIn("aten::_to_copy")) {
        advise("A copy between host and GPU waits unless it is told not to, and the host tensor is pinned.",
               "y = x.to(device, non_blocking=True)  # and DataLoader(..., pin_memory=True)");
    } else if (isIn("aten::")) {
        advise(fmt::format(
                   "{} waits because the host needs a value, often the size of its result. Use an operation "
                   "whose shape is fixed.",
                   m_context.operation),
               "y = torch.where(mask, x, 0)  # not x[mask], nonzero() or unique()");
    } else {
        advise("Issue all the work first, and synchronize once at the end.",
               "cudaDeviceSynchronize();  // once, after the loop",
               "torch.cuda.synchronize()  # once, after the loop");
    }
    if (m_isPython) {
        m_finding.ordering =
            "The wait let the host use the result, and made later work in other streams start after "
            "it. Where those need it, use other.wait_stream(stream), and synchronize before the host reads.";
    }
}

void Describer::deviceFree()
{
    const RecordedCall& call = m_recording.calls[m_command];
    const bool waited = std::ranges::any_of(m_tally.longest, [this](const CauseTally::Wait& wait) {
        return m_recording.calls[wait.node.index].awaited != noIndex &&
               wait.length * 4 >= m_tally.longest.front().length;
    });
    m_finding.title = waited ? "cudaFree waits for the whole device"
                             : "cudaMalloc and cudaFree keep the host from issuing work";
    m_finding.summary =
        fmt::format("Allocating and freeing device memory held the host {}. The longest call was {}.{}",
                    howOften(), callInContext(), longestWait());
    m_finding.ordering =
        "cudaFree made sure that no stream still used the memory. cudaFreeAsync orders only its own "
        "stream: make that one wait for any other that uses the buffer.";
    if (!waited && call.role == CallRole::Free && call.time.length() >= 100ms) {
        advise("A cudaFree this long with the GPU idle is a library starting up. Warm up before the time "
               "that matters.",
               "run();  // once, untimed", "model(example)  # one warm-up step");
    } else if (isIn("thrust::")) {
        advise("Thrust allocates and frees scratch space. Give it an allocator that keeps its memory.",
               "thrust::cuda::par_nosync(cachingAllocator).on(stream)");
    } else {
        advise(
            m_isPython ? "PyTorch frees to the driver only in empty_cache(), or when it runs out of memory "
                         "and retries."
                       : "Allocate once and reuse the buffer, or use the stream-ordered allocator.",
            "cudaMallocAsync(&p, bytes, stream); ... cudaFreeAsync(p, stream);",
            "os.environ[\"PYTORCH_CUDA_ALLOC_CONF\"] = \"expandable_segments:True\"  # and no empty_cache()");
    }
}

void Describer::hostAlloc()
{
    m_finding.title = "Pinned memory is allocated while work waits";
    m_finding.summary =
        fmt::format("Allocating and freeing pinned memory held the host {}. The longest call was {}.{}",
                    howOften(), callInContext(), longestWait());
    advise("Pinning is slow, and unpinning waits for the whole device. Allocate once and reuse the buffer.",
           "cudaMallocHost(&staging, largest);  // once, before the loop",
           "staging = torch.empty(shape, pin_memory=True)  # once, before the loop");
    m_finding.ordering =
        "Freeing made sure that no copy still used the buffer. Before the host writes to it again, "
        "wait for an event recorded after its last copy.";
}

void Describer::poolRelease()
{
    m_finding.title = "The memory pool gives its memory back";
    m_finding.summary =
        fmt::format("The pool released its memory at a synchronize, and {} had to map it again {}.",
                    callInContext(), howOften());
    advise(
        "Raise the pool's release threshold, so that it keeps what it has mapped.",
        "uint64_t keep = UINT64_MAX; cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);");
}

void Describer::pageableCopy()
{
    m_finding.title = "Copies use pageable memory";
    m_finding.summary = fmt::format("{} blocked the host {}, because the host's memory is not pinned.",
                                    callInContext(), howOften());
    if (isIn("aten::item") || isIn("aten::is_nonzero")) {
        advise("Reading a tensor's value copies it to the host and waits. Keep it on the GPU and read it "
               "once, later.",
               "totals.append(total)  # not total.item(); then once: torch.stack(totals).tolist()");
    } else {
        advise("Pin the host buffer, so that the copy is asynchronous and runs at the bus's speed.",
               "cudaMallocHost(&host, bytes); cudaMemcpyAsync(dst, src, bytes, kind, stream);",
               "y = x.pin_memory().to(device, non_blocking=True)  # or DataLoader(..., pin_memory=True)");
    }
    m_finding.ordering =
        "On return the host could reuse the source or read the result. After the fix it must first "
        "wait for the stream, or for an event after the copy.";
    const PinnedSpeed speed = m_recording.pinnedSpeed;
    m_finding.summary += fmt::format(
        " The prediction takes pinned copies to run at {:.0f} GB/s, {}.", speed.bytesPerSecond / 1e9,
        speed.isMeasured ? "as others in this trace do" : "as is usual for this generation of GPU");
}

void Describer::defaultStream()
{
    if (m_recording.threadsShareDefaultStream) {
        m_finding.title = "Threads share the default stream";
        m_finding.summary =
            fmt::format("Work from several threads went to the legacy default stream, and waited there "
                        "for another thread's {}.",
                        howOften());
        advise("Give each thread a stream of its own.", "nvcc --default-stream per-thread",
               "with torch.cuda.stream(torch.cuda.Stream()): ...  # in each thread");
    } else {
        m_finding.title = "The default stream fences the other streams";
        m_finding.summary =
            fmt::format("Work in the legacy default stream waits for every blocking stream, and they "
                        "wait for it. That held work {}. The longest: {} waited for {}.",
                        howOften(), subject(), holder());
        advise("Name a stream in every launch and copy, or make the other streams non-blocking.",
               "cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);");
    }
    m_finding.ordering =
        "The default stream ordered its work after everything issued before it, and everything later "
        "after it. Where that mattered, say so with cudaEventRecord and cudaStreamWaitEvent.";
}

void Describer::eventWait()
{
    m_finding.title = "Event waits chain the streams";
    m_finding.summary = fmt::format("cudaStreamWaitEvent held work {}. The longest: {} waited for {}.",
                                    howOften(), subject(), holder());
    advise("Wait only for the work whose result is needed, with one event for each producer.",
           "cudaStreamWaitEvent(consumer, producerDone);  // only where data flows",
           "consumer.wait_event(producer_done)  # only where data flows");
    m_finding.ordering =
        "Each wait made its stream start after the work before the event. A trace cannot show whether "
        "data flows between them: if it does, the wait must stay.";
}

void Describer::hostCallback()
{
    const auto queued = std::ranges::count_if(m_recording.work, [](const RecordedWork& work) {
        return work.cause == Cause::HostCallback && work.link == LinkKind::Server;
    });
    m_finding.title = "Host callbacks hold their streams";
    m_finding.summary = fmt::format("A callback held its stream {}.", howOften());
    if (queued > 0)
        m_finding.summary += fmt::format(" {} of them queued for the driver's one callback thread.", queued);
    advise(
        "Take the host's work out of the stream: record an event, and let a thread of your own wait for it.",
        "cudaEventRecord(done, stream); pool.post([=] { cudaEventSynchronize(done); work(); });");
    m_finding.ordering =
        "Later work in the stream started after the callback had finished. If it overwrites what the "
        "callback reads, give it a second buffer.";
}

void Describer::lazyLoading()
{
    m_finding.title = "A kernel's first launch loads its code";
    m_finding.summary =
        fmt::format("Loading a kernel takes time and waits for the kernels that are running. That held "
                    "work {}.",
                    howOften());
    if (m_work != noIndex && m_recording.work[m_work].heldBy != noIndex)
        m_finding.summary += fmt::format(" The longest: {} waited for {}.", subject(), holder());
    advise("Load kernels before they are needed: warm up, or set CUDA_MODULE_LOADING=EAGER.",
           "cudaFuncAttributes attributes; cudaFuncGetAttributes(&attributes, kernel);  // at start-up",
           "model(example)  # one warm-up step, or CUDA_MODULE_LOADING=EAGER");
}

void Describer::launchBlocking()
{
    m_finding.title = "CUDA_LAUNCH_BLOCKING is on";
    m_finding.summary = fmt::format("Each launch returned only when its work had ended: {}.", howOften());
    advise("The variable is for finding which launch fails. Unset it.", "unset CUDA_LAUNCH_BLOCKING");
    m_finding.ordering =
        "It ran all work in the order of issue, which hides races between streams. Code that works "
        "only with it lacks an event or a synchronize.";
}

void Describer::launchBound()
{
    m_finding.title = "Kernels finish faster than the host launches them";
    m_finding.summary =
        fmt::format("A stream stood idle until its next launch {}. A launch takes the host about {}, "
                    "recording included, so the gain is smaller without the recorder.",
                    howOften(), formatDuration(m_recording.typical.launch + m_recording.typical.gap));
    advise("Capture the launches in a CUDA graph, or fuse the kernels.",
           "cudaStreamBeginCapture(stream, mode); ... cudaStreamEndCapture(stream, &graph); "
           "cudaGraphLaunch(exec, stream);",
           "model = torch.compile(model, mode=\"reduce-overhead\")");
}

void Describer::launchQueueFull()
{
    m_finding.title = "Launches block on a full queue";
    m_finding.summary =
        fmt::format("One stream's launch queue was full, and {} blocked {}, before the host got to the "
                    "other streams.",
                    m_call, howOften());
    advise(
        "Issue to the streams in turn rather than one after another, or give each a thread.",
        "for (int i = 0; i < n; ++i) for (auto stream : streams) kernel<<<grid, block, 0, stream>>>(...);");
}

void Describer::hardwareQueue()
{
    m_finding.title = "Streams share hardware queues";
    m_finding.summary =
        fmt::format("The streams share {}. Ready work stood behind another stream's {}. The longest: {} "
                    "was behind {}.",
                    counted(static_cast<std::size_t>(m_recording.connections), "hardware queue"), howOften(),
                    subject(), holder());
    if (m_recording.connections < 32) {
        advise("Ask for more queues before CUDA starts, or issue to the streams in turn.",
               "export CUDA_DEVICE_MAX_CONNECTIONS=32");
    } else {
        advise("There are no more queues to be had. Issue to the streams in turn, or use fewer.",
               "for (int i = 0; i < n; ++i) for (auto stream : streams) kernel<<<grid, block, 0, "
               "stream>>>(...);");
    }
}

void Describer::copyEngine()
{
    m_finding.summary =
        fmt::format("Copies in one direction run one at a time. A copy queued {}. The longest: {} was "
                    "behind {}.",
                    howOften(), subject(), holder());
    if (m_finding.predictedWall) {
        m_finding.title = "Short copies queue behind long ones";
        advise("Issue the short copy first, or cut the long one into pieces.",
               "cudaMemcpyAsync(small, ..., urgent); cudaMemcpyAsync(large, ..., bulk);  // in this order");
    } else {
        m_finding.title = "Copies queue for the copy engine";
        advise("The bus is the limit, so more streams will not help. Move fewer bytes, or keep both "
               "directions busy.",
               "cudaMemcpyAsync(device, host, fewerBytes, cudaMemcpyHostToDevice, stream);");
    }
}

void Describer::gpuFull()
{
    const RecordedWork& waiter = m_recording.work[m_work];
    const WorkIndex filler = waiter.cause == Cause::GpuFull ? waiter.heldBy : m_work;
    const Work& work = m_recording.program.work[filler];
    m_finding.title = "The GPU is full";
    m_finding.summary = fmt::format("Ready kernels had to wait for room on the SMs {}.",
                                    m_tally.count == 1 ? "once" : counted(m_tally.count, "time"));
    if (work.footprint != noIndex) {
        const Footprint& footprint = m_recording.program.footprints[work.footprint];
        m_finding.summary += fmt::format(" {} has {}, and the GPU holds {} of them before it runs out of {}.",
                                         workLabel(m_recording, filler), counted(work.blocks, "block"),
                                         footprint.blocksThatFit, nameOf(footprint.limit));
    }
    if (m_recording.program.work[m_work].duration * 4 < work.duration) {
        advise("The GPU is busy with useful work, so leave it, unless the short kernels are urgent: then "
               "raise their stream's priority.",
               "cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, greatestPriority);",
               "urgent = torch.cuda.Stream(priority=-1)");
    } else {
        advise("Leave it: the GPU is busy with useful work, and overlap would only make each kernel slower.",
               "// Nothing to change.", "# Nothing to change.");
    }
}

void Describer::blockingCall()
{
    const RecordedCall& call = m_recording.calls[m_command];
    if (m_recording.program.commands[m_command].await == Await::Nothing) {
        m_finding.title = fmt::format("{} is slow, and work waits to be issued", m_call);
        m_finding.summary =
            fmt::format("Slow calls held the host {}. The longest was {}, which did not wait for the GPU.",
                        howOften(), callInContext());
        const bool allocates = call.role == CallRole::Malloc || call.role == CallRole::MallocAsync;
        advise(allocates ? "Allocate before the work begins, and reuse the memory."
                         : "Make the call once, before the work begins.",
               fmt::format("{}(...);  // once, before the loop", m_call),
               "model(example)  # one warm-up step");
        return;
    }
    m_finding.title = fmt::format("{} waits for the GPU", m_call);
    m_finding.summary = fmt::format("{} returned only when GPU work had ended: {}.{}", callInContext(),
                                    howOften(), longestWait());
    m_finding.ordering =
        "The call made sure that earlier work had finished. Where the host or another stream relies on "
        "that, wait for an event instead.";
    if (call.role == CallRole::Copy) {
        advise("Use the asynchronous copy, in the stream whose data it moves.",
               "cudaMemcpyAsync(dst, src, bytes, kind, stream);");
    } else {
        advise("Move the call out of the loop, or use its asynchronous form if it has one.",
               fmt::format("{}(...);  // once, before any work is running", m_call));
    }
}

void Describer::hostBusy()
{
    m_finding.title = "The host is busy in its own code";
    m_finding.summary =
        fmt::format("The host made no CUDA call {}, and the GPU ran out of work.", howOften());
    if (m_command != noIndex) {
        const Duration gap = m_tally.longest.front().length;
        const Time end = m_recording.calls[m_command].time.start;
        const SpanId named = m_recording.namedTimeIn(m_command, {end - gap, end});
        const bool isNamed =
            named != SpanId::None && m_trace.time(named).length() < m_recording.wall.length();
        m_finding.summary += fmt::format(" The longest pause, {}, was {} {}.", formatDuration(gap),
                                         isNamed ? "in" : "before", isNamed ? m_trace.name(named) : m_call);
    }
    advise("No CUDA call is to blame. Do that work beforehand or on another thread, or issue more GPU work "
           "before it. "
           "The prediction is for the pauses gone altogether.",
           "auto next = std::async(std::launch::async, prepare, batch + 1);",
           "DataLoader(dataset, num_workers=4, pin_memory=True)  # or torch.compile(model) for Python's own "
           "time");
}

} // namespace

void describe(Finding& finding, const CauseTally& tally, const Recording& recording)
{
    Describer{finding, tally, recording}.run();
}

} // namespace streamscope
