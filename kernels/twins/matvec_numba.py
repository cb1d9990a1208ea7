"""Numba, a thread per row."""

from numba import cuda
from on_numba import inputs, real, serve
from problem import Array, block_size, blocks_for, dtype, rows


@cuda.jit
def matvec(matrix: Array, x: Array, y: Array) -> None:
    row = cuda.grid(1)
    if row < y.size:
        total = real(0)
        for column in range(x.size):
            total += matrix[row, column] * x[column]
        y[row] = total


result, blocks = cuda.device_array(rows, dtype), blocks_for(rows)
serve(__doc__, lambda: matvec[blocks, block_size](*inputs, result), result)
