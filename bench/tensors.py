"""The benchmark's rows for comparing and summarising tensors."""

import ctypes
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from measuring import HERE, Row, interleaved

FLOATS = 4_750_000


def milliseconds(action: Callable[[], object]) -> float:
    return min(timeit.repeat(action, number=1, repeat=10)) * 1e3


def address(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def rows() -> Iterator[Row]:
    ours = ctypes.CDLL(str(HERE.parent / "build/bench/libtensor_kernels.so"))
    count = ctypes.c_int64(FLOATS)
    random = np.random.default_rng(0)
    base, noise = random.standard_normal((2, FLOATS), np.float32)
    same = base.copy()
    memcmp = partial(
        ctypes.CDLL(None).memcmp, address(base), address(same), ctypes.c_size_t(base.nbytes)
    )
    for name, scale in (("close", 1e-6), ("divergent", 1e-3)):
        other = base + noise * np.float32(scale)
        compare = partial(ours.CountBeyondTolerance, address(other), address(base), count)
        isclose = partial(np.isclose, other, base, 1e-4, 1e-5)
        if abs(compare() - np.count_nonzero(~isclose())) > 10:  # NumPy rounds the limit to a float.
            raise RuntimeError("the two disagree")
        summarise = partial(ours.CountZeros, address(other), count)
        mine, numpy, libc, summary = interleaved(
            *(partial(milliseconds, action) for action in (compare, isclose, memcmp, summarise))
        )
        yield Row(f"Comparing 19 MB of {name} floats; `numpy.isclose`", mine, numpy, "ms", 0.2)
        yield Row(f"Comparing 19 MB of {name} floats; memcmp of equal floats", mine, libc, "ms", 2)
    yield Row("Summarising 19 MB of floats; `numpy.isclose`", summary, numpy, "ms", 0.2)
    yield Row("Summarising 19 MB of floats; memcmp", summary, libc, "ms", 2)
