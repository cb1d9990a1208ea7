"""Taichi, summing by atomics."""

import taichi as ti
from on_taichi import fields, serve
from problem import rows

matrix, x, y = fields((rows,))


@ti.kernel
def matvec():  # type: ignore[no-untyped-def]
    for row in y:
        y[row] = 0
    for row, column in matrix:
        y[row] += matrix[row, column] * x[column]


serve(__doc__, matvec, matrix, x, y)
