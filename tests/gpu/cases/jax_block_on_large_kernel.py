"""Blocks on every result, but each takes milliseconds. The fix lets JAX run ahead."""

# verdict: gpu-bound
import os

import turns

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"
import jax
import jax.numpy as jnp

advance = jax.jit(lambda values: jnp.tanh(values @ values), donate_argnums=0)
state = [jnp.ones((16384, 16384))]


def slow():
    state[0] = advance(state[0]).block_until_ready()  # tempting: sync-in-loop


def fixed():
    state[0] = advance(state[0])


turns.run(slow, fixed, lambda: state[0].block_until_ready(), steps=3, rounds=3)
