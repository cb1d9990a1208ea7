"""CuPy RawKernel, a thread per element."""

import cupy as cp
from on_cupy import inputs, real, serve
from problem import block, blocks_for, rows

SOURCE = """
extern "C" __global__ void matmul(const real *a, const real *b, real *product, int size) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= size || column >= size) return;
    real sum = 0;
    for (int k = 0; k < size; k++)
        sum += a[(size_t)row * size + k] * b[(size_t)k * size + column];
    product[(size_t)row * size + column] = sum;
}"""
matmul = cp.RawKernel(f"typedef {real} real;{SOURCE}", "matmul")
product = cp.empty_like(inputs[0])
grid = blocks_for(rows, block[0]), blocks_for(rows, block[1])
serve(__doc__, lambda: matmul(grid, block, (*inputs, product, cp.int32(rows))), product)
