"""What JAX's twins share. Its arrays never change, so each step makes new ones."""

from typing import Any, Callable, Optional

import harness
import jax
import numpy as np
import problem

jax.config.update("jax_enable_x64", problem.dtype == "float64")
gpu = jax.devices("gpu")[0]


def serve(summary: Optional[str], function: Callable[..., Any], sources: list[Any]) -> None:
    compiled = jax.jit(function)
    inputs = result = jax.device_put(sources, gpu)

    def upload() -> None:
        nonlocal inputs
        inputs = jax.device_put(sources, gpu)

    def launch() -> None:
        nonlocal result
        result = compiled(*inputs)

    jax.block_until_ready(inputs)
    result = inputs[0]
    harness.serve(
        summary, lambda: result.block_until_ready(), launch, lambda: np.asarray(result), upload
    )
