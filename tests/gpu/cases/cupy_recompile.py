"""Formats the time into a kernel's source. The fix passes it as an argument."""

# verdict: host-bound
import itertools
import os

import cupy as cp
import turns

os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
values = cp.zeros(1 << 24, cp.float32)
clock = itertools.count(os.getpid() * 1000)
BODY = "y = x; for (int i = 0; i < 100; i++) y = sinf(y) + "
general = cp.ElementwiseKernel("T x, T t", "T y", BODY + "t", "force")


def slow():
    kernel = cp.ElementwiseKernel("T x", "T y", f"{BODY}{next(clock)} * 1e-9f", "force")
    kernel(values, values)  # cause: recompile


def fixed():
    general(values, next(clock) * 1e-9, values)


turns.run(slow, fixed, cp.cuda.Device().synchronize, steps=4, rounds=3)
