"""Launches on CuPy arrays (NVIDIA/numba-cuda, issue 98). The fix wraps them once."""

# verdict: host-bound
import cupy as cp
import numpy as np
import turns

np.row_stack = np.vstack  # numba-cuda still imports it
from numba import cuda  # noqa: E402


@cuda.jit
def blend(a, b, c, d):
    i = cuda.grid(1)
    if i < a.size:
        a[i] = b[i] + c[i] * d[i]


owners = [cp.ones(1 << 16, "f4") for _ in range(4)]
wrapped = [cuda.as_cuda_array(array, sync=False) for array in owners]
launch = blend[256, 256]


def slow():
    launch(*owners)  # cause: slow-dispatch


turns.run(slow, lambda: launch(*wrapped), cuda.synchronize, steps=600, rounds=3)
