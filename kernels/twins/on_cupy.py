"""What CuPy's twins share: the inputs on the device."""

from typing import Any, Callable, Optional

import cupy as cp
import harness
import problem

real = "double" if problem.dtype == "float64" else "float"
inputs = [cp.asarray(source) for source in problem.inputs]
wait = cp.cuda.Stream.null.synchronize


def upload() -> None:
    for array, source in zip(inputs, problem.inputs):
        array.set(source)


def serve(summary: Optional[str], launch: Callable[[], object], result: Any) -> None:
    harness.serve(summary, wait, launch, result.get, upload)
