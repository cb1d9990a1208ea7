"""Triton, a program per row."""

import triton
import triton.language as tl
from on_torch import empty, inputs, serve
from problem import columns, rows


@triton.jit
def matvec(
    matrix: tl.tensor, x: tl.tensor, y: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr
) -> None:
    row = tl.program_id(0).to(tl.int64)
    totals = tl.zeros((BLOCK,), y.dtype.element_ty)
    for first in range(0, count, BLOCK):
        at = first + tl.arange(0, BLOCK)
        inside = at < count
        totals += tl.load(matrix + row * count + at, inside, 0) * tl.load(x + at, inside, 0)
    tl.store(y + row, tl.sum(totals))


result = empty(rows)
serve(__doc__, lambda: matvec[(rows,)](*inputs, result, columns, BLOCK=1024), result)
