"""Taichi."""

import taichi as ti
from on_taichi import fields, serve
from problem import block_size, rows

a, b, total = fields((rows,))


@ti.kernel
def add():  # type: ignore[no-untyped-def]
    ti.loop_config(block_dim=block_size)
    for i in total:
        total[i] = a[i] + b[i]


serve(__doc__, add, a, b, total)
