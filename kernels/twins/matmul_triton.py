"""Triton, a program per tile of 32 x 32."""

import triton
import triton.language as tl
from on_torch import empty, inputs, serve
from problem import blocks_for, rows


@triton.jit
def matmul(
    a: tl.tensor, b: tl.tensor, product: tl.tensor, size: tl.tensor, TILE: tl.constexpr
) -> None:
    along = tl.arange(0, TILE)
    row = (tl.program_id(1).to(tl.int64) * TILE + along)[:, None]
    column = (tl.program_id(0) * TILE + along)[None, :]
    totals = tl.zeros((TILE, TILE), product.dtype.element_ty)
    for first in range(0, size, TILE):
        k = first + along
        left = tl.load(a + row * size + k[None, :], (row < size) & (k[None, :] < size), 0)
        right = tl.load(b + k[:, None] * size + column, (k[:, None] < size) & (column < size), 0)
        totals += tl.dot(left, right, input_precision="ieee")
    tl.store(product + row * size + column, totals, (row < size) & (column < size))


result, grid = empty(rows, rows), (blocks_for(rows, 32),) * 2
serve(__doc__, lambda: matmul[grid](*inputs, result, rows, TILE=32), result)
