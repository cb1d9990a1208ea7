"""Taichi, a thread per row."""

import taichi as ti
from on_taichi import fields, serve
from problem import block_size, columns, rows

matrix, x, y = fields((rows,))


@ti.kernel
def matvec():  # type: ignore[no-untyped-def]
    ti.loop_config(block_dim=block_size)
    for row in range(rows):
        total = 0.0
        for column in range(columns):
            total += matrix[row, column] * x[column]
        y[row] = total


serve(__doc__, matvec, matrix, x, y)
