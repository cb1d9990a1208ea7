"""Triton, 1,024 elements per program."""

import triton
import triton.language as tl
from on_torch import empty, inputs, serve
from problem import blocks_for, rows


@triton.jit
def add(
    a: tl.tensor, b: tl.tensor, total: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr
) -> None:
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(total + at, tl.load(a + at, inside) + tl.load(b + at, inside), inside)


result, grid = empty(rows), (blocks_for(rows, 1024),)
serve(__doc__, lambda: add[grid](*inputs, result, rows, BLOCK=1024), result)
