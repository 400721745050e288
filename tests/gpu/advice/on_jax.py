"""A setting for each JAX snippet."""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy
from numpy.testing import assert_allclose

IMPORTS = {"jax": jax}


def has_gpu():
    return jax.default_backend() == "gpu"


def value_read(run):
    values = run(batches=[1, 2, 3], step=lambda batch: jax.numpy.full(4, batch).sum())["values"]
    assert values == [4, 8, 12] and not any(isinstance(value, jax.Array) for value in values)


def download(run):
    values = numpy.random.rand(1 << 20).astype("float32")
    out = run(y=jax.numpy.asarray(values) * 2, other_work=lambda: None)["out"]
    assert isinstance(out, numpy.ndarray)
    assert_allclose(out, values * 2)


def short_kernels(run):
    traced = []
    step = run(step=lambda x, scale: traced.append(1) or x * scale + 1)["step"]
    for scale in (2.0, 3.0):
        assert_allclose(step(jax.numpy.ones(8), scale), scale + 1)
    assert len(traced) == 1


def compile_once(run):
    short_kernels(run)
