"""Taichi, a thread per element."""

import taichi as ti
from on_taichi import fields, serve
from problem import block_size, rows

a, b, product = fields((rows, rows))


@ti.kernel
def matmul():  # type: ignore[no-untyped-def]
    ti.loop_config(block_dim=block_size)
    for row, column in product:
        total = 0.0
        for k in range(rows):
            total += a[row, k] * b[k, column]
        product[row, column] = total


serve(__doc__, matmul, a, b, product)
