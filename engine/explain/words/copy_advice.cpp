#include "explain/words/shared_advice.h"

namespace streamscope {
namespace {

const Snippet uploadCode{"upload",
                         {.cuda = R"(
// With `host` from one cudaMallocHost before the loop. `stream` uses the data.
cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream);
cudaEventRecord(copied, stream);
otherWork();
cudaEventSynchronize(copied);  // Only now may the host refill or free it.)",
                          .pyTorch = R"py(
y = x.pin_memory().to(device, non_blocking=True)  # For a contiguous x on the host.
copied = torch.cuda.current_stream(device).record_event()
other_work()
copied.synchronize()  # Only needed before you write to an x that was pinned already.
)py",
                          .cuPy = R"py(
staging = cupyx.empty_pinned(x.shape, x.dtype)  # Once.
staging[...] = x
y = cupy.empty(x.shape, x.dtype)
y.set(staging)
copied = cupy.cuda.get_current_stream().record()
other_work()
copied.synchronize()  # Only now may the host refill or drop staging.
)py"}};

const Snippet downloadCode{"download",
                           {.cuda = R"(
// With `host` from one cudaMallocHost before the loop. `stream` made the data.
cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream);
cudaEventRecord(copied, stream);
otherWork();
cudaEventSynchronize(copied);  // Only now may the host read it.)",
                            .pyTorch = R"py(
out = y.to("cpu", non_blocking=True)  # Pinned: keep a clone if you keep many.
copied = torch.cuda.current_stream(y.device).record_event()
other_work()
copied.synchronize()  # Only now may the host read out.
)py",
                            .jax = R"py(
y.copy_to_host_async()
other_work()  # It must not donate y.
out = jax.device_get(y)  # Waits for the copy, so the host may read out at once.
)py",
                            .cuPy = R"py(
out = cupyx.empty_pinned(y.shape, y.dtype)  # Once. Copy what you keep from it.
y.get(out=out, blocking=False)  # From CuPy 13.
copied = cupy.cuda.get_current_stream().record()
other_work()
copied.synchronize()  # Only now may the host read or drop out.
)py"}};

const Snippet bothWaysCode{"both-ways",
                           {.cuda = R"(
// With `in` and `out` from cudaMallocHost before the loop, a pair for each stream.
cudaMemcpyAsync(device, in, bytes, cudaMemcpyHostToDevice, stream);
kernel<<<grid, block, 0, stream>>>(device);
cudaMemcpyAsync(out, device, bytes, cudaMemcpyDeviceToHost, stream);
otherWork();
cudaStreamSynchronize(stream);  // Only now may the host refill `in` or read `out`.)",
                            .pyTorch = R"py(
y = step(x.pin_memory().to(device, non_blocking=True))  # For an x on the host.
out = y.to("cpu", non_blocking=True)  # Pinned: keep a clone if you keep many.
copied = torch.cuda.current_stream(device).record_event()
other_work()
copied.synchronize()  # Only now may the host read out, or write to a pinned x.
)py",
                            .cuPy = R"py(
staging = cupyx.empty_pinned(x.shape, x.dtype)  # Once, like out.
staging[...] = x
on_gpu = cupy.empty(x.shape, x.dtype)
on_gpu.set(staging)
y = step(on_gpu)
out = cupyx.empty_pinned(y.shape, y.dtype)
y.get(out=out, blocking=False)  # From CuPy 13.
copied = cupy.cuda.get_current_stream().record()
other_work()
copied.synchronize()  # Only now may the host refill staging or read out.
)py"}};

/// What a call issued, or for a stream's synchronize, what the call straight before it did.
SpanDetail workEndedBy(const Graph& graph, CommandIndex index)
{
    const CallNode& call = graph.calls[index];
    if (call.role == CallRole::StreamSync && call.previous != noIndex &&
        graph.program.commands[index].gap < tolerance::slowCall)
        index = call.previous;
    const HostCommand& command = graph.program.commands[index];
    return command.workCount == 1 ? graph.detailOf(command.firstWork) : SpanDetail{};
}

} // namespace

CopyWays copyWaysOf(const Words& words)
{
    const Graph& graph = words.graph;
    const CopyDirection direction = workEndedBy(graph, words.command).direction;
    const bool isUpload = direction == CopyDirection::HostToDevice;
    if (!isUpload && direction != CopyDirection::DeviceToHost)
        return CopyWays::None;
    const CopyDirection opposite = isUpload ? CopyDirection::DeviceToHost : CopyDirection::HostToDevice;
    double all = 0;
    double otherWay = 0;
    for (const CommandIndex other : words.calls) {
        const SpanDetail copy = workEndedBy(graph, other);
        const auto length = static_cast<double>(graph.calls[other].time.length().count());
        // Reading a number has advice of its own.
        const bool isValue = isUpload && copy.bytes > Bytes{} && copy.bytes <= tolerance::oneValue;
        otherWay += copy.direction == opposite && !isValue ? length : 0;
        all += copy.direction == opposite || copy.direction == direction ? length : 0;
    }
    if (otherWay > all * tolerance::leastOtherWay)
        return CopyWays::Both;
    return isUpload ? CopyWays::Upload : CopyWays::Download;
}

void adviseOnCopies(Words& words, CopyWays ways)
{
    const bool up = ways == CopyWays::Upload;
    const bool down = ways == CopyWays::Download;
    // The snippets copy a plain run of bytes, and libraries make copies of their own through the driver.
    const bool isPlain = words.finding.cause == Cause::HostSync || words.library == Library::Jax ||
                         words.call == "cudaMemcpy" || words.call == "cudaMemcpyAsync";
    const Snippet* code = std::array<const Snippet*, 4>{nullptr, &uploadCode, &downloadCode,
                                                        &bothWaysCode}[static_cast<std::size_t>(ways)];
    const std::string_view way = up ? "to the GPU" : down ? "to the host" : "both ways";
    words.advise(
        words.library == Library::Jax
            ? fmt::format("Start the copy {} early, and do other work before you need it.", way)
            : fmt::format("Copy {} asynchronously, through pinned memory, in the stream that {} the data.{}",
                          way, down ? "makes" : "uses",
                          words.library == Library::PyTorch && up &&
                                  words.finding.cause == Cause::PageableCopy
                              ? " If the tensor is pinned already, it is not contiguous: PyTorch copies such "
                                "a one to pageable memory first."
                              : ""),
        isPlain ? code : nullptr);
    words.finding.ordering = fmt::format(
        "On return the host could {}. After the fix it must first wait for the stream, or for an event after "
        "the copy.",
        up     ? "refill or free the source"
        : down ? "read the result"
               : "refill the source or read the result");
    if (contains(words.call, "Symbol"))
        words.finding.ordering +=
            " All streams share a symbol: one must not write it while another's work reads it.";
}

} // namespace streamscope
