"""JAX, a jitted @, which may use TF32."""

from on_jax import serve
from problem import inputs

serve(__doc__, lambda a, b: a @ b, inputs)
