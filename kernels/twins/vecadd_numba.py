"""Numba, a thread per element."""

from numba import cuda
from on_numba import inputs, serve
from problem import Array, block_size, blocks_for, dtype, rows


@cuda.jit
def add(a: Array, b: Array, total: Array) -> None:
    i = cuda.grid(1)
    if i < total.size:
        total[i] = a[i] + b[i]


result, blocks = cuda.device_array(rows, dtype), blocks_for(rows)
serve(__doc__, lambda: add[blocks, block_size](*inputs, result), result)
