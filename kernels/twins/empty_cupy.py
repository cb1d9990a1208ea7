"""CuPy, RawKernel."""

import cupy as cp
from harness import serve
from on_cupy import wait
from problem import block_size

empty = cp.RawKernel('extern "C" __global__ void empty() {}', "empty")
serve(__doc__, wait, lambda: empty((1,), (block_size,), ()))
