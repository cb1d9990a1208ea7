"""Passes a host array to a kernel. The fix keeps it on the device."""

# verdict: copy-bound
import math

import numpy as np
import turns

np.row_stack = np.vstack  # numba-cuda still imports it
from numba import cuda  # noqa: E402

on_host = np.zeros(1 << 22, np.float32)
on_device = cuda.to_device(on_host)


@cuda.jit
def iterate(cells):
    i = cuda.grid(1)
    value = cells[i]
    for _ in range(50):
        value = math.sin(value) + np.float32(0.5)
    cells[i] = value


def slow():
    iterate[1 << 14, 256](on_host)  # cause: round-trip-copy


turns.run(slow, lambda: iterate[1 << 14, 256](on_device), cuda.synchronize, steps=8)
