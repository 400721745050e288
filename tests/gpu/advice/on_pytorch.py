"""A setting for each PyTorch snippet, in which a missing wait gives a wrong result and a needless one is noticed."""

import torch
from torch.testing import assert_close

IMPORTS = {"torch": torch}
GPU = torch.device("cuda", 0)
COUNT = 1 << 20


def has_gpu():
    return torch.cuda.is_available()


def stall():
    """Holds the current stream for some 200 ms. Returns a function that fails once that is over."""
    torch.cuda._sleep(400_000_000)
    over = torch.cuda.current_stream().record_event()

    def still_stalled():
        assert not over.query(), "the host waited for the GPU"

    return still_stalled


def twice(check):
    """The first round loads code and fills the allocators' caches, which waits. Only the second must not."""

    def rounds(run):
        for first in (True, False):
            check(run, (lambda: lambda: None) if first else stall, torch.rand(COUNT))
            torch.cuda.synchronize()

    return rounds


def late(values, stall):
    """`values` on the GPU, which hold zeros until a stall has ended."""
    ready, result = values.to(GPU), torch.zeros_like(values, device=GPU)
    still_stalled = stall()
    return result.copy_(ready), still_stalled


@twice
def synchronize(run, stall, values):
    x, still_stalled = late(values, stall)
    results = run(batches=[1, 2], step=lambda batch: still_stalled() or x * batch)["results"]
    assert torch.cuda.current_stream().query()
    assert_close(results[1].cpu(), values * 2)


@twice
def value_read(run, stall, values):
    weight, total = torch.ones((), device=GPU, requires_grad=True), torch.zeros((), device=GPU)
    still_stalled = stall()
    names = run(batches=[1, 2, 3], step=lambda batch: still_stalled() or total.add_(weight * batch))
    assert names["values"] == [1, 3, 6]
    assert not any(kept.requires_grad for kept in names["totals"])


@twice
def mask(run, stall, values):
    values[0] = torch.nan
    x, still_stalled = late(values, stall)
    mean = run(x=x, mask=x > 0.5, new=-x)["mean"]
    still_stalled()
    chosen = values > 0.5
    assert_close(mean.cpu(), values[chosen].mean())
    values[chosen] = -values[chosen]
    assert_close(x.cpu(), values, equal_nan=True)


@twice
def upload(run, stall, values):
    for x in (values.clone(), values.pin_memory()):
        y = run(x=x, device=GPU, other_work=stall())["y"]
        x.zero_()
        assert_close(y.cpu(), values)


@twice
def download(run, stall, values):
    y, still_stalled = late(values, stall)
    assert_close(run(y=y, other_work=still_stalled)["out"].clone(), values)


@twice
def both_ways(run, stall, values):
    out = run(x=values, device=GPU, step=lambda x: x * 2, other_work=stall())["out"]
    assert_close(out.clone(), values * 2)


def pinning(run):
    batches, uploaded = [torch.full((COUNT,), 2**40 + number) for number in range(3)], []

    def issue_copies(batch, staging):
        assert staging.is_pinned()
        staging.copy_(batch)
        stall()
        uploaded.append(staging.to(GPU, non_blocking=True))

    run(shape=(COUNT,), dtype=torch.int64, batches=batches, issue_copies=issue_copies, other_work=lambda: None)
    assert_close([tensor.cpu() for tensor in uploaded], batches)


def in_another_stream(run, stall, values):
    def step(x):
        assert torch.cuda.current_stream() != torch.cuda.default_stream()
        doubled = x * 2
        result = torch.zeros_like(x)
        stall()
        return result.copy_(doubled)

    names = run(x=late(values, stall)[0], step=step)
    assert_close(names["y"].cpu(), values * 2)
    return names


@twice
def shared_by_threads(run, stall, values):
    in_another_stream(run, stall, values)


@twice
def short_kernel_behind(run, stall, values):
    assert in_another_stream(run, stall, values)["urgent"].priority < torch.cuda.default_stream().priority


@twice
def event_chain(run, stall, values):
    producer, consumer = torch.cuda.Stream(), torch.cuda.Stream()

    def step(x):
        first = x.clone()
        stall()
        return first + x

    names = run(producer=producer, consumer=consumer, produce=lambda: late(values, stall)[0], step=step)
    del names["x"]
    with torch.cuda.stream(producer):
        reusers = [torch.zeros(COUNT, device=GPU) for _ in range(4)]
    torch.cuda.synchronize()
    assert_close(names["y"].cpu() + reusers[0].cpu(), values * 2)


def library_load(run):
    model = torch.nn.Sequential(torch.nn.BatchNorm1d(8), torch.nn.Dropout()).to(GPU)
    example, calls = torch.rand(4, 8, device=GPU), []
    model.register_forward_hook(lambda *_: calls.append(1))
    state, random = {key: value.clone() for key, value in model.state_dict().items()}, torch.cuda.get_rng_state()
    run(model=model, example=example)
    assert calls and model.training and torch.equal(torch.cuda.get_rng_state(), random)
    assert_close(dict(model.state_dict()), state)


def short_kernels(run):
    class Scale(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.rand(64, device=GPU))

        def forward(self, x):
            return (x * self.weight).sin() + 1

    model, batches, results = Scale(), list(torch.rand(5, 64, device=GPU)), []

    def use(result):
        result.sum().backward()
        results.append((result.detach(), model.weight.grad.clone()))
        model.zero_grad()

    run(model=model, batches=batches, use=use)
    for batch in batches:
        use(model(batch))
    assert_close(results[:5], results[5:])
    assert list(model.state_dict()) == ["weight"]
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


def stream_by_stream(run):
    streams, tensors, order = [torch.cuda.Stream(), torch.cuda.Stream()], list(torch.zeros(2, 8, device=GPU)), []
    torch.cuda.synchronize()
    run(n=3, streams=streams, tensors=tensors, step=lambda x: order.append(torch.cuda.current_stream()) or x.add_(1))
    torch.cuda.synchronize()
    assert order == streams * 3 and all(x.eq(3).all() for x in tensors)


def data_loader(run):
    loader = run(dataset=range(12), options={"batch_size": 5})["loader"]
    assert loader.num_workers == 4
    assert [batch.tolist() for batch in loader] == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [10, 11]]
    assert run(dataset=range(12), options={"num_workers": 9})["loader"].num_workers == 9


@twice
def copy_stream(run, stall, values):
    batches, results = [(values * k).pin_memory() for k in (1, 2, 3)], []
    still_stalled = stall()
    run(batches=batches, device=GPU, step=lambda x: still_stalled() or x + 1, use=results.append)
    for result, batch in zip(results, batches, strict=True):
        assert_close(result.cpu(), batch + 1)
