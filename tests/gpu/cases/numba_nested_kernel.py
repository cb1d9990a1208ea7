"""Defines its kernel anew for each call (NVIDIA/cuml, issue 1517). The fix keeps it."""

# verdict: host-bound
import functools

import numpy as np
import turns

np.row_stack = np.vstack  # numba-cuda still imports it
from numba import cuda  # noqa: E402

by_row = cuda.to_device(np.ones(1024 * 256, np.float32))
by_column = cuda.to_device(np.zeros(1024 * 256, np.float32))


def transposer(rows, columns):
    @cuda.jit
    def transpose(source, target):
        row = cuda.blockIdx.x
        column = cuda.threadIdx.x
        target[column * rows + row] = source[row * columns + column]

    return transpose


kept_transposer = functools.cache(transposer)


def slow():
    transposer(1024, 256)[1024, 256](by_row, by_column)  # cause: recompile


def fixed():
    kept_transposer(1024, 256)[1024, 256](by_row, by_column)


turns.run(slow, fixed, cuda.synchronize, steps=3, rounds=2)
