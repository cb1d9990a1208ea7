"""JAX, array[0] and array.at[0].set."""

import jax.numpy as jnp
import problem
from harness import serve
from on_jax import gpu

array = jnp.zeros(1, problem.dtype, device=gpu)


def write() -> None:
    global array
    array = array.at[0].set(problem.value)


write()
serve(__doc__, lambda: array.block_until_ready(), read=lambda: float(array[0]), upload=write)
