"""Taichi, with NumPy arrays as arguments."""

import numpy as np
import on_taichi
import taichi as ti
from harness import serve
from problem import block_size, columns, dtype, inputs, rows

Array = ti.types.ndarray(dtype=on_taichi.real)
result = np.zeros(rows, dtype)


@ti.kernel
def matvec(matrix: Array, x: Array, y: Array):  # type: ignore
    ti.loop_config(block_dim=block_size)
    for row in range(rows):
        total = 0.0
        for column in range(columns):
            total += matrix[row, column] * x[column]  # type: ignore
        y[row] = total  # type: ignore


serve(__doc__, ti.sync, lambda: matvec(*inputs, result), lambda: result)
