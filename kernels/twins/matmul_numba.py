"""Numba, a thread per element."""

from numba import cuda
from on_numba import inputs, real, serve
from problem import Array, block, blocks_for, dtype, rows


@cuda.jit
def matmul(a: Array, b: Array, product: Array) -> None:
    column, row = cuda.grid(2)
    if row < product.shape[0] and column < product.shape[1]:
        total = real(0)
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, column]
        product[row, column] = total


result = cuda.device_array((rows, rows), dtype)
grid = blocks_for(rows, block[0]), blocks_for(rows, block[1])
serve(__doc__, lambda: matmul[grid, block](*inputs, result), result)
