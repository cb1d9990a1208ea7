import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = (
    "--xla_gpu_autotune_level=0"  # tuning launches a varying number of kernels
)
import jax
import jax.numpy as jnp

advance = jax.jit(lambda values: jnp.sin(values) + 1)
values = jnp.zeros(4096)
for _ in range(50):
    values = advance(values)  # launches=50
print("result", float(values.sum()))
