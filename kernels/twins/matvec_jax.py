"""JAX, a jitted @."""

from on_jax import serve
from problem import inputs

serve(__doc__, lambda a, b: a @ b, inputs)
