"""What Numba's twins share: the inputs on the device."""

from typing import Any, Callable, Optional

import harness
import numba
import problem
from numba import cuda

real = getattr(numba, problem.dtype)
inputs = [cuda.to_device(source) for source in problem.inputs]


def upload() -> None:
    for array, source in zip(inputs, problem.inputs):
        array.copy_to_device(source)


def serve(summary: Optional[str], launch: Callable[[], object], result: Any) -> None:
    harness.serve(summary, cuda.synchronize, launch, result.copy_to_host, upload)
