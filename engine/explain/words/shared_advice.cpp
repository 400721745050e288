#include "explain/words/shared_advice.h"

namespace streamscope {
namespace {

const Snippet thrustPolicyCode{"thrust-policy", {.cuda = R"(
// In place of par. With no allocator that streams share: that would be a race.
auto policy = thrust::cuda::par_nosync.on(stream);
issueWith(policy);
cudaStreamSynchronize(stream);  // Before the host or another stream uses the data.)"}};

const Snippet thrustScratchCode{"thrust-scratch", {.cuda = R"(
// Thrust gives scratch space back while its kernels still run, so free it in stream
// order. A cache that streams share would be a data race.
struct Scratch {
    using value_type = char;
    cudaStream_t stream;
    char* allocate(size_t size) {
        char* block = nullptr;
        if (cudaMallocAsync(&block, size, stream)) throw std::bad_alloc{};
        return block;
    }
    void deallocate(char* block, size_t) { cudaFreeAsync(block, stream); }
};
auto policy = thrust::cuda::par_nosync(Scratch{stream}).on(stream);
issueWith(policy);
cudaStreamSynchronize(stream);  // Before the host or another stream uses the data.)"}};

const Snippet deviceVectorCode{"device-vector", {.cuda = R"(
// With `vector` made once, before the loop, one for each stream. It keeps its
// contents, so where you rely on a new one's zeros:
thrust::fill(thrust::cuda::par_nosync.on(stream), vector.begin(), vector.end(), 0);)"}};

const Snippet valueReadCode{"value-read",
                            {.cuda = R"(
// Only if no value decides what is issued next.
cudaMallocHost(&results, n * sizeof *results);
for (int i = 0; i < n; ++i) {
    issue(i);  // Writes *value, in `stream`. Each stream needs its own value.
    cudaMemcpyAsync(results + i, value, sizeof *value, cudaMemcpyDefault, stream);
}
cudaDeviceSynchronize();  // Only now may the host read results.)",
                             .pyTorch = R"py(
# In place of .item() in the loop. Only if no value decides what runs next.
totals = []
for batch in batches:
    total = step(batch)
    totals.append(total.detach().clone())  # Keeps no graph, and no later change.
values = torch.stack(totals).tolist()
)py",
                             .jax = R"py(
# In place of float() in the loop. Only if no value decides what runs next.
totals = [step(batch) for batch in batches]
values = jax.device_get(totals)
)py",
                             .cuPy = R"py(
# In place of float() in the loop. Only if no value decides what runs next.
totals = [step(batch).copy() for batch in batches]
values = cupy.stack(totals).get()
)py"}};

} // namespace

const Snippet libraryLoadCode{"library-load", {.pyTorch = R"py(
# At start-up. A forward pass can change buffers and draw random numbers: undo both.
with torch.no_grad(), torch.random.fork_rng([torch.cuda.current_device()]):
    saved = [buffer.clone() for buffer in model.buffers()]
    model(example)
    for buffer, before in zip(model.buffers(), saved):
        buffer.copy_(before)
)py"}};

const Snippet streamByStreamCode{"stream-by-stream",
                                 {.cuda = R"(
// Only if the streams share no buffer, and each event is recorded before its wait.
for (int i = 0; i < n; ++i)
    for (int s = 0; s < streamCount; ++s)
        kernel<<<grid, block, 0, streams[s]>>>(buffers[s]);)",
                                  .pyTorch = R"py(
# Only if the streams share no tensor, and each event is recorded before its wait.
for i in range(n):
    for stream, x in zip(streams, tensors):
        with torch.cuda.stream(stream):
            step(x)
)py"}};

void adviseOnThrust(Words& words, bool freesScratch)
{
    words.finding.ordering =
        "The wait let the host and other streams use the data: where they do, synchronize or wait for an "
        "event "
        "first. It also let an allocator reuse scratch space. Without it, streams must not share a caching "
        "allocator.";
    if (words.isIn("device_vector") || words.isIn("uninitialized_fill")) {
        words.advise(
            "A device_vector allocates, fills in the default stream and frees, and no policy changes that. "
            "Make it once, before the loop.",
            &deviceVectorCode);
    } else if (words.context.readsValue || words.isInAnyOf({"thrust::reduce", "thrust::select"})) {
        words.advise(
            "An algorithm that returns a value to the host waits under every policy. Call its counterpart "
            "in CUB, such as cub::DeviceReduce, which leaves the value on the GPU. Give each stream its own "
            "scratch space.");
    } else if (freesScratch) {
        words.advise(
            "Use the par_nosync policy with stream-ordered scratch space, and synchronize once at the end. "
            "From Thrust 3, par_nosync.on(stream) alone does that.",
            &thrustScratchCode);
    } else {
        words.advise("Use the par_nosync policy, and synchronize once at the end.", &thrustPolicyCode);
    }
}

void adviseOnValueRead(Words& words)
{
    const std::string_view how = words.library != Library::PyTorch ? ""
                                 : words.isIn("aten::")
                                     ? " (.item(), float(), an if on a tensor)"
                                     : " (.item(), float(), an if on a tensor, or the size of x[mask])";
    words.advise(
        fmt::format("The host waits to read a value{}. Unless it decides what runs next, collect the values "
                    "and read them all after the loop.",
                    how),
        &valueReadCode);
}

} // namespace streamscope
