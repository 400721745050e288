#include "explain/snippet.h"

namespace streamscope {

std::vector<Snippet> pythonSnippets()
{
    using enum Cause;
    using enum Library;
    return {
        {{HostSync}, PyTorch, Evidence::Synchronize, R"py(
# Only if the host touches no non_blocking copy's tensor inside the loop, and times
# nothing there. A stream that needs another's result must wait_stream() for it.
results = [step(batch) for batch in batches]
torch.cuda.synchronize()
)py"},

        {{HostSync, PageableCopy}, PyTorch, Evidence::ValueRead, R"py(
# In place of .item() in the loop. Only if no value decides what runs next.
totals = []
for batch in batches:
    total = step(batch)
    totals.append(total.detach().clone())  # Keeps no graph, and no later change.
values = torch.stack(totals).tolist()
)py"},

        {{HostSync}, PyTorch, Evidence::Mask, R"py(
# For a mask of x's shape. where() keeps that shape, so a mean must count the mask.
mean = torch.where(mask, x, 0).sum() / mask.sum()  # For x[mask].mean().
x.copy_(torch.where(mask, new, x))  # For x[mask] = new[mask].
)py"},

        {{HostSync, PageableCopy}, PyTorch, Evidence::Upload, R"py(
y = x.pin_memory().to(device, non_blocking=True)  # For a contiguous x on the host.
copied = torch.cuda.current_stream(device).record_event()
other_work()
copied.synchronize()  # Only needed before you write to an x that was pinned already.
)py"},

        {{HostSync, PageableCopy}, PyTorch, Evidence::Download, R"py(
out = y.to("cpu", non_blocking=True)  # Pinned: keep a clone if you keep many.
copied = torch.cuda.current_stream(y.device).record_event()
other_work()
copied.synchronize()  # Only now may the host read out.
)py"},

        {{HostSync, PageableCopy}, PyTorch, Evidence::BothWays, R"py(
y = step(x.pin_memory().to(device, non_blocking=True))  # For an x on the host.
out = y.to("cpu", non_blocking=True)  # Pinned: keep a clone if you keep many.
copied = torch.cuda.current_stream(device).record_event()
other_work()
copied.synchronize()  # Only now may the host read out, or write to a pinned x.
)py"},

        {{HostAlloc}, PyTorch, Evidence::Pinning, R"py(
staging = torch.empty(shape, dtype=dtype, pin_memory=True)  # Once.
for batch in batches:
    issue_copies(batch, staging)
    copied = torch.cuda.current_stream().record_event()
    other_work()
    copied.synchronize()  # Only now may the host read or refill staging.
)py"},

        {{DefaultStream}, PyTorch, Evidence::SharedByThreads, R"py(
own = torch.cuda.Stream()  # Once in each thread.
own.wait_stream(torch.cuda.current_stream())  # Each time, for the work that made x.
with torch.cuda.stream(own):
    y = step(x)
own.synchronize()  # Before x is freed or changed, or y is used outside the block.
)py"},

        {{EventWait}, PyTorch, Evidence::EventChain, R"py(
# Keep a wait wherever both streams touch the same tensor and either writes to it.
with torch.cuda.stream(producer):
    x = produce()
    done = producer.record_event()  # Straight after the work that is needed.
consumer.wait_event(done)
x.record_stream(consumer)  # Or its memory could be reused while consumer reads it.
with torch.cuda.stream(consumer):
    y = step(x)
)py"},

        {{LazyLoading, DeviceFree}, PyTorch, Evidence::LibraryLoad, R"py(
# At start-up. A forward pass can change buffers and draw random numbers: undo both.
with torch.no_grad(), torch.random.fork_rng([torch.cuda.current_device()]):
    saved = [buffer.clone() for buffer in model.buffers()]
    model(example)
    for buffer, before in zip(model.buffers(), saved):
        buffer.copy_(before)
)py"},

        {{LaunchBound}, PyTorch, Evidence::ShortKernels, R"py(
# A graph freezes shapes and Python values: each new one is compiled or captured.
# Rounding and random numbers can differ. Save model, whose keys stay as they are.
# In training, only if each step runs its backward pass and clears its gradients.
fast = torch.compile(model, mode="reduce-overhead")  # Once.
for batch in batches:
    torch.compiler.cudagraph_mark_step_begin()
    use(fast(batch).clone())  # The next step overwrites the graph's own output.
)py"},

        {{LaunchQueueFull, HardwareQueue}, PyTorch, Evidence::StreamByStream, R"py(
# Only if the streams share no tensor, and each event is recorded before its wait.
for i in range(n):
    for stream, x in zip(streams, tensors):
        with torch.cuda.stream(stream):
            step(x)
)py"},

        {{GpuFull}, PyTorch, Evidence::ShortKernelBehind, R"py(
urgent = torch.cuda.Stream(priority=-1)  # Once.
# A new stream waits for nothing. The two waits keep the work's order in its old one.
urgent.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(urgent):
    y = step(x)
torch.cuda.current_stream().wait_stream(urgent)
)py"},

        {{HostBusy}, PyTorch, Evidence::DataLoader, R"py(
# Each worker gets a copy of the dataset, which must not use CUDA. An IterableDataset
# must split itself by get_worker_info(), or every sample comes four times.
options = {"num_workers": 4, **options}  # Your own arguments, which win.
loader = torch.utils.data.DataLoader(dataset, **options)
)py"},

        {{HostSync, PageableCopy}, Jax, Evidence::ValueRead, R"py(
# In place of float() in the loop. Only if no value decides what runs next.
totals = [step(batch) for batch in batches]
values = jax.device_get(totals)
)py"},

        {{HostSync, PageableCopy}, Jax, Evidence::Download, R"py(
y.copy_to_host_async()
other_work()  # It must not donate y.
out = jax.device_get(y)  # Waits for the copy, so the host may read out at once.
)py"},

        {{LaunchBound}, Jax, Evidence::ShortKernels, R"py(
# Only for a pure function. Its Python runs once for each shape, so globals are
# frozen, and an `if` on an argument's value raises. Pass in whatever changes.
step = jax.jit(step)
)py"},

        {{HostSync, PageableCopy}, CuPy, Evidence::ValueRead, R"py(
# In place of float() in the loop. Only if no value decides what runs next.
totals = [step(batch).copy() for batch in batches]
values = cupy.stack(totals).get()
)py"},

        {{HostSync, PageableCopy}, CuPy, Evidence::Upload, R"py(
staging = cupyx.empty_pinned(x.shape, x.dtype)  # Once.
staging[...] = x
y = cupy.empty(x.shape, x.dtype)
y.set(staging)
copied = cupy.cuda.get_current_stream().record()
other_work()
copied.synchronize()  # Only now may the host refill or drop staging.
)py"},

        {{HostSync, PageableCopy}, CuPy, Evidence::Download, R"py(
out = cupyx.empty_pinned(y.shape, y.dtype)  # Once. Copy what you keep from it.
y.get(out=out, blocking=False)  # From CuPy 13.
copied = cupy.cuda.get_current_stream().record()
other_work()
copied.synchronize()  # Only now may the host read or drop out.
)py"},

        {{HostSync, PageableCopy}, CuPy, Evidence::BothWays, R"py(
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
)py"},

        {{LaunchBound}, CuPy, Evidence::ShortKernels, R"py(
# Only for elementwise arithmetic. Its Python runs once for each set of types, so
# globals are frozen. Pass in whatever changes.
step = cupy.fuse(kernel_name="step")(step)
)py"},
    };
}

} // namespace streamscope
