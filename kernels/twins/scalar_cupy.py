"""CuPy, array[0]."""

import cupy as cp
import problem
from harness import serve
from on_cupy import wait

array = cp.zeros(1, problem.dtype)


def write() -> None:
    array[0] = problem.value


write()
serve(__doc__, wait, read=lambda: float(array[0]), upload=write)
