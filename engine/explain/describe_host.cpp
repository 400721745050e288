#include "explain/describer.h"

// The words for the causes that keep the host from issuing work.
namespace streamscope {
namespace {

using namespace std::chrono_literals;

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

void Describer::adviseOnThrust()
{
    m_finding.ordering =
        "The wait let the host and other streams use the data: where they do, synchronize or wait for an "
        "event "
        "first. It also let an allocator reuse scratch space. Without it, streams must not share a caching "
        "allocator.";
    if (isIn("device_vector") || isIn("uninitialized_fill")) {
        advise(
            "A device_vector allocates, fills in the default stream and frees, and no policy changes that. "
            "Make it once, before the loop.",
            Evidence::DeviceVector);
    } else if (m_context.readsValue || isInAnyOf({"thrust::reduce", "thrust::select"})) {
        advise(
            "An algorithm that returns a value to the host waits under every policy. Call its counterpart "
            "in CUB, such as cub::DeviceReduce, which leaves the value on the GPU. Give each stream its own "
            "scratch space.");
    } else if (m_finding.cause == Cause::DeviceFree || m_recording.calls[m_command].followsScratchFree) {
        advise(
            "Use the par_nosync policy with stream-ordered scratch space, and synchronize once at the end. "
            "From Thrust 3, par_nosync.on(stream) alone does that.",
            Evidence::ThrustScratch);
    } else {
        advise("Use the par_nosync policy, and synchronize once at the end.", Evidence::ThrustPolicy);
    }
}

void Describer::adviseOnValueRead()
{
    const std::string_view how = m_library != Library::PyTorch ? ""
                                 : isIn("aten::")
                                     ? " (.item(), float(), an if on a tensor)"
                                     : " (.item(), float(), an if on a tensor, or the size of x[mask])";
    advise(
        fmt::format("The host waits to read a value{}. Unless it decides what runs next, collect the values "
                    "and read them all after the loop.",
                    how),
        Evidence::ValueRead);
}

void Describer::adviseOnCopies(Evidence direction)
{
    const bool up = direction == Evidence::Upload;
    const bool down = direction == Evidence::Download;
    // The snippets copy a plain run of bytes, and libraries make copies of their own through the driver.
    const bool isPlain = m_finding.cause == Cause::HostSync || m_library == Library::Jax ||
                         m_call == "cudaMemcpy" || m_call == "cudaMemcpyAsync";
    const std::string_view way = up ? "to the GPU" : down ? "to the host" : "both ways";
    advise(m_library == Library::Jax
               ? fmt::format("Start the copy {} early, and do other work before you need it.", way)
               : fmt::format("Copy {} asynchronously, through pinned memory, in the stream that {} the data.",
                             way, down ? "makes" : "uses"),
           isPlain ? direction : Evidence::None);
    m_finding.ordering = fmt::format(
        "On return the host could {}. After the fix it must first wait for the stream, or for an event after "
        "the copy.",
        up     ? "refill or free the source"
        : down ? "read the result"
               : "refill the source or read the result");
    if (contains(m_call, "Symbol"))
        m_finding.ordering +=
            " All streams share a symbol: one must not write it while another's work reads it.";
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
        "Where those need it, make them wait for an event, and synchronize before the host reads.";
    if (m_recording.calls[m_command].followsScratchFree) {
        m_finding.summary = fmt::format("Under the par policy, {} takes scratch space with cudaMalloc, waits "
                                        "for the whole device in cudaFree, and synchronizes. "
                                        "That held the host {}, while it had more work to issue.{}",
                                        m_context.operation, howOften(), longestWait());
    }
    // These libraries follow each copy with a synchronize that the program never wrote.
    const Evidence copies = m_library == Library::PyTorch || m_library == Library::CuPy
                                ? copyEvidenceAt(m_recording, m_command)
                                : Evidence::None;
    const bool isCopying = isInAnyOf({"aten::to", "aten::copy_", "aten::_to_copy"});
    if (isIn("thrust::")) {
        adviseOnThrust();
    } else if (readsValue()) {
        adviseOnValueRead();
    } else if (copies != Evidence::None && (isCopying || !isIn("aten::") || copies == Evidence::Upload)) {
        adviseOnCopies(copies);
    } else if (isCopying) {
        advise("A copy between host and GPU waits unless it is non_blocking and the host's tensor is pinned. "
               "The trace does not show which way this one goes.");
    } else if (isIn("aten::")) {
        const bool masks = isInAnyOf({"aten::index", "aten::index_put_", "aten::masked_select"});
        advise(fmt::format("{} waits because the host needs a value, often the size of its result. Use an "
                           "operation whose shape is fixed, if one gives the same result.",
                           m_context.operation),
               masks ? Evidence::Mask : Evidence::None);
    } else {
        advise("Issue all the work first, and synchronize once at the end.", Evidence::Synchronize);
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
        advise("A cudaFree this long with the GPU idle is a library starting up. Start it before the time "
               "that matters, by making its handle or by a warm-up whose effects you undo.",
               Evidence::LibraryLoad);
    } else if (isIn("thrust::")) {
        adviseOnThrust();
    } else if (m_library == Library::PyTorch) {
        m_finding.ordering = "Other programs could use the memory that was given back.";
        advise(
            "PyTorch frees to the driver only in empty_cache(), or when it runs out of memory and retries. "
            "Take empty_cache() out of the loop. If num_alloc_retries grows in torch.cuda.memory_stats(), "
            "use less memory instead.");
    } else if (m_library == Library::CuPy) {
        m_finding.ordering = "Other programs could use the memory that was given back.";
        advise(
            "CuPy frees to the driver in free_all_blocks(), when it runs out of memory, or when its pool is "
            "off. Leave the pool on, and take free_all_blocks() out of the loop.");
    } else if (allocatesPlainly(m_recording, Cause::DeviceFree)) {
        advise("Allocate once and reuse the buffer, or use the stream-ordered allocator.",
               Evidence::PlainFree);
    } else {
        m_finding.ordering =
            "Freeing made sure that no stream still used the memory. Give each stream its own "
            "buffer, and wait for that stream before the host touches it.";
        advise("Allocate once and reuse the buffer. The stream-ordered allocator cannot stand in for managed "
               "memory, pitched memory or arrays.");
    }
}

void Describer::hostAlloc()
{
    m_finding.title = "Pinned memory is allocated while work waits";
    m_finding.summary =
        fmt::format("Allocating and freeing pinned memory held the host {}. The longest call was {}.{}",
                    howOften(), callInContext(), longestWait());
    advise("Pinning is slow, and unpinning waits for the whole device. Pin once and reuse the buffer.",
           Evidence::Pinning);
    m_finding.ordering =
        "Freeing made sure that no copy still used the buffer. Before the host reads or refills it, "
        "wait for an event recorded after its last copy.";
}

void Describer::poolRelease()
{
    m_finding.title = "The memory pool gives its memory back";
    m_finding.summary = fmt::format("The pool gives its memory back at a synchronize, and must map it again "
                                    "in the next allocation. That held the host {}. The longest call was {}.",
                                    howOften(), callInContext());
    const auto states = m_recording.trace->poolStates();
    const auto chosen = std::ranges::find_if(states, [](const PoolState& state) {
        return state.releaseThreshold > Bytes{} && state.reserved > state.releaseThreshold;
    });
    if (chosen == states.end()) {
        advise("Raise the pool's release threshold, unless the program has set one on purpose, so that the "
               "pool keeps what it has mapped.",
               Evidence::DefaultThreshold);
    } else {
        advise(
            fmt::format("The program set the pool's release threshold to {}, and needs more than that. Raise "
                        "it only by as much as it can keep from other programs.",
                        formatBytes(chosen->releaseThreshold)));
    }
}

void Describer::pageableCopy()
{
    m_finding.title = "Copies use pageable memory";
    m_finding.summary = fmt::format("{} blocked the host {}, because the host's memory is not pinned.",
                                    callInContext(), howOften());
    adviseOnCopies(copyEvidenceAt(m_recording, m_command));
    if (readsValue())
        adviseOnValueRead();
    const PinnedSpeed speed = m_recording.pinnedSpeed;
    m_finding.summary += fmt::format(
        " The prediction takes pinned copies to run at {:.0f} GB/s, {}.", speed.bytesPerSecond / 1e9,
        speed.isMeasured ? "as others in this trace do" : "as is usual for this generation of GPU");
}

void Describer::launchBlocking()
{
    m_finding.title = "CUDA_LAUNCH_BLOCKING is on";
    m_finding.summary = fmt::format("Each launch returned only when its work had ended: {}.", howOften());
    advise("The variable is for finding which launch fails. Once that is done, remove it where it is set: "
           "in the shell, the job's script, the image or the program.",
           Evidence::LaunchesBlock);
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
    advise("Capture the launches in a CUDA graph, or fuse the kernels, by hand or with the framework's "
           "compiler.",
           Evidence::ShortKernels);
    m_finding.ordering =
        "Each launch took its arguments anew. A graph freezes arguments, addresses and shapes as they were "
        "captured, and does not run the host's code between the launches again.";
}

void Describer::launchQueueFull()
{
    m_finding.title = "Launches block on a full queue";
    m_finding.summary =
        fmt::format("One stream's launch queue was full, and {} blocked {}, before the host got to the "
                    "other streams.",
                    m_call, howOften());
    advise("Issue to the streams in turn rather than one after another, or give each a thread.",
           Evidence::StreamByStream);
    m_finding.ordering =
        "One stream's work was mostly over before the next began. In turn they run side by "
        "side, so they must not share a buffer, and an event must be recorded before its wait.";
}

void Describer::blockingCall()
{
    const RecordedCall& call = m_recording.calls[m_command];
    if (m_recording.program.commands[m_command].await == Await::Nothing) {
        m_finding.title = fmt::format("{} is slow, and work waits to be issued", m_call);
        m_finding.summary = fmt::format(
            "Slow calls held the host {}. Most of that was in {}, which did not wait for the GPU.",
            howOften(), callInContext());
        const bool allocates = call.role == CallRole::Malloc || call.role == CallRole::MallocAsync;
        advise(allocates ? "Allocate before the work begins, and reuse the memory in the same stream."
                         : "Make the call once, before the work begins, if it does the same each time.");
        return;
    }
    m_finding.title = fmt::format("{} waits for the GPU", m_call);
    m_finding.summary = fmt::format("{} returned only when GPU work had ended: {}.{}", callInContext(),
                                    howOften(), longestWait());
    m_finding.ordering =
        "The call made sure that earlier work had finished. Where the host or another stream relies on "
        "that, wait for an event instead.";
    if (call.role != CallRole::Copy)
        advise(
            "Use the call's asynchronous form if it has one, or move it out of the loop if it does the same "
            "each time.");
    else if (const Evidence copies = copyEvidenceAt(m_recording, m_command); copies != Evidence::None)
        adviseOnCopies(copies);
    else
        advise("Use the asynchronous copy, in the stream whose data it moves.");
}

void Describer::hostBusy()
{
    m_finding.title = "The host is busy in its own code";
    m_finding.summary =
        fmt::format("The host made no CUDA call {}, and the GPU ran out of work.", howOften());
    bool loadsData = false;
    if (m_command != noIndex) {
        const Duration gap = m_tally.longest.front().length;
        const Time end = m_recording.calls[m_command].time.start;
        const SpanId named = m_recording.namedTimeIn(m_command, {end - gap, end});
        const bool isNamed =
            named != SpanId::None && m_trace.time(named).length() < m_recording.wall.length();
        m_finding.summary += fmt::format(" The longest pause, {}, was {} {}.", formatDuration(gap),
                                         isNamed ? "in" : "before", isNamed ? m_trace.name(named) : m_call);
        loadsData = isNamed && contains(m_trace.name(named), "DataLoader");
    }
    advise("No CUDA call is to blame. Do that work beforehand or on another thread, or issue more GPU work "
           "before it. The prediction is for the pauses gone altogether.",
           loadsData ? Evidence::DataLoader : Evidence::Pause);
    m_finding.ordering =
        "Work that is done earlier must not need the GPU's latest result, nor refill a buffer "
        "that a copy still reads.";
}

} // namespace streamscope
