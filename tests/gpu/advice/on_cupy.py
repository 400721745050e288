"""A setting for each CuPy snippet, in which a missing wait gives a wrong result and a needless one is noticed."""

import cupy
import cupyx
import numpy
from numpy.testing import assert_allclose

IMPORTS = {"cupy": cupy, "cupyx": cupyx}
SPIN = cupy.RawKernel('extern "C" __global__ void spin() { for (long long end = clock64() + 400000000; clock64() < end;) {} }', "spin")


def has_gpu():
    return cupy.cuda.is_available()


def stall():
    """Holds the current stream for some 200 ms. Returns a function that fails once that is over."""
    SPIN((1,), (1,), ())
    over = cupy.cuda.get_current_stream().record()

    def still_stalled():
        assert not over.done, "the host waited for the GPU"

    return still_stalled


def twice(check):
    """The first round compiles and fills the allocators' caches, which waits. Only the second must not."""

    def rounds(run):
        for first in (True, False):
            check(run, (lambda: lambda: None) if first else stall, numpy.random.rand(1024, 1024))
            cupy.cuda.Device().synchronize()

    return rounds


@twice
def value_read(run, stall, values):
    total, still_stalled = cupy.zeros(()), stall()
    names = run(batches=[1, 2, 3], step=lambda batch: still_stalled() or cupy.add(total, batch, out=total))
    assert names["values"].tolist() == [1, 3, 6]


@twice
def upload(run, stall, values):
    names = run(x=values.T, other_work=stall())
    names["staging"].fill(0)
    assert_allclose(names["y"].get(), values.T)


@twice
def download(run, stall, values):
    ready = cupy.asarray(values)
    still_stalled = stall()
    assert_allclose(run(y=(ready * 2).T, other_work=still_stalled)["out"].copy(), values.T * 2)


@twice
def both_ways(run, stall, values):
    assert_allclose(run(x=values, step=lambda x: x * 2, other_work=stall())["out"].copy(), values * 2)


def short_kernels(run):
    traced = []

    def scale_and_add(x, scale):
        traced.append(1)
        return x * scale + 1

    step = run(step=scale_and_add)["step"]
    for scale in (2.0, 3.0):
        assert_allclose(step(cupy.ones(8), scale).get(), scale + 1)
    assert len(traced) == 1
