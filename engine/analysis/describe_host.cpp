#include "analysis/describer.h"

// The words for the causes that keep the host from issuing work.
namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view readingValuesOnce =
    "totals.append(total)  # not total.item(); then once: torch.stack(totals).tolist()";

/// In the runs of launches that a graph could replace, with all that the host does between them.
Duration hostTimePerLaunch(const Recording& recording)
{
    Duration time{};
    std::int64_t launches = 0;
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        const RecordedCall& call = recording.calls[index];
        if (call.joinsGraph && !call.startsGraph) {
            time += recording.program.commands[index].gap + call.time.length();
            launches += recording.program.commands[index].workCount;
        }
    }
    return time / std::max<std::int64_t>(launches, 1);
}

} // namespace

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
    if (m_recording.calls[m_command].followsScratchFree) {
        m_finding.summary = fmt::format("Under the par policy, {} takes scratch space with cudaMalloc, waits "
                                        "for the whole device in cudaFree, and synchronizes. "
                                        "That held the host {}, while it had more work to issue.{}",
                                        m_context.operation, howOften(), longestWait());
        advise("Use the par_nosync policy, and synchronize once at the end. Before Thrust 3 it needs a "
               "stream-ordered or caching allocator too.",
               fmt::format("{}(thrust::cuda::par_nosync(allocator).on(stream), ...);", m_context.operation));
    } else if (isIn("thrust::")) {
        advise("Use the par_nosync policy, and synchronize once at the end. An algorithm that returns a "
               "value to the host still waits: have CUB leave the value on the GPU.",
               fmt::format("{}(thrust::cuda::par_nosync.on(stream), ...);", m_context.operation));
    } else if (readsTensorValue()) {
        advise("Reading a tensor's value (.item(), float(), an if on it) waits for its stream. Keep it on "
               "the GPU and read it once, later.",
               readingValuesOnce);
    } else if (isIn("aten::to") || isIn("aten::copy_") || isIn("aten::_to_copy")) {
        advise("A copy between host and GPU waits unless it is told not to, and the host tensor is pinned.",
               "y = x.to(device, non_blocking=True)  # and DataLoader(..., pin_memory=True)");
    } else if (isIn("aten::")) {
        advise(fmt::format(
                   "{} waits because the host needs a value, often the size of its result. Use an operation "
                   "whose shape is fixed.",
                   m_context.operation),
               "y = torch.where(mask, x, 0)  # not x[mask], nonzero() or unique()");
    } else if (m_context.readsValue) {
        advise("The host waits to read a value. Give each iteration a slot in pinned memory, and read them "
               "all after one synchronize.",
               "cudaMemcpyAsync(&results[i], value, sizeof *value, cudaMemcpyDeviceToHost, stream);  "
               "// and no wait");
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
        m_finding.title = "A library starts up inside cudaFree";
        m_finding.ordering.clear();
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
            R"py(os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"  # and no empty_cache())py");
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
    m_finding.summary = fmt::format("The pool gives its memory back at a synchronize, and must map it again "
                                    "in the next allocation. That held the host {}. The longest call was {}.",
                                    howOften(), callInContext());
    advise(
        "Raise the pool's release threshold, so that it keeps what it has mapped.",
        "uint64_t keep = UINT64_MAX; cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);");
}

void Describer::pageableCopy()
{
    m_finding.title = "Copies use pageable memory";
    m_finding.summary = fmt::format("{} blocked the host {}, because the host's memory is not pinned.",
                                    callInContext(), howOften());
    if (readsTensorValue()) {
        advise("Reading a tensor's value copies it to the host and waits. Keep it on the GPU and read it "
               "once, later.",
               readingValuesOnce);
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
                    howOften(), formatDuration(hostTimePerLaunch(m_recording)));
    advise("Capture the launches in a CUDA graph, or fuse the kernels.",
           "cudaStreamBeginCapture(stream, mode); ... cudaStreamEndCapture(stream, &graph); "
           "cudaGraphLaunch(exec, stream);",
           "model = torch.compile(model, mode=\"reduce-overhead\")");
    if (m_recording.framework == Framework::Xla)
        m_finding.fix = "step = jax.jit(step)  # or tf.function(step, jit_compile=True)";
}

void Describer::launchQueueFull()
{
    m_finding.title = "Launches block on a full queue";
    m_finding.summary =
        fmt::format("One stream's launch queue was full, and {} blocked {}, before the host got to the "
                    "other streams.",
                    m_call, howOften());
    advise("Issue to the streams in turn rather than one after another, or give each a thread.",
           issuingInTurn);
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
           "before it. The prediction is for the pauses gone altogether.",
           "auto next = std::async(std::launch::async, prepare, batch + 1);",
           "DataLoader(dataset, num_workers=4, pin_memory=True)  "
           "# or torch.compile(model) for Python's own time");
    if (m_recording.framework == Framework::Xla)
        m_finding.fix = "next_batch = jax.device_put(prepare(i + 1))  # before this step's result is read; "
                        "or dataset.prefetch()";
}

} // namespace streamscope
