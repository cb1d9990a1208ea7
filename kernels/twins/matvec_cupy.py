"""CuPy RawKernel, a thread per row."""

import cupy as cp
from on_cupy import inputs, real, serve
from problem import block_size, blocks_for, columns, dtype, rows

SOURCE = """
extern "C" __global__ void matvec(const real *matrix, const real *x, real *y, size_t rows,
                                  size_t columns) {
    size_t row = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    real sum = 0;
    for (size_t column = 0; column < columns; column++)
        sum += matrix[row * columns + column] * x[column];
    y[row] = sum;
}"""
matvec = cp.RawKernel(f"typedef {real} real;{SOURCE}", "matvec")
y = cp.empty(rows, dtype)
grid, block = (blocks_for(rows),), (block_size,)
serve(__doc__, lambda: matvec(grid, block, (*inputs, y, rows, columns)), y)
