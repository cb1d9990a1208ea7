"""Numba."""

from harness import serve
from numba import cuda
from problem import block_size


@cuda.jit
def empty() -> None:
    pass


serve(__doc__, cuda.synchronize, lambda: empty[1, block_size]())
