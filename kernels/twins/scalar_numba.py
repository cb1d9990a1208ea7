"""Numba, array[0]."""

import problem
from harness import serve
from numba import cuda

array = cuda.device_array(1, problem.dtype)


def write() -> None:
    array[0] = problem.value


write()
serve(__doc__, cuda.synchronize, read=lambda: array[0], upload=write)
