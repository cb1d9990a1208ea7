"""Passes the same NumPy arrays in each call (markean/aimz, issue 267). The fix puts them once."""

# verdict: host-bound
import os

import numpy as np
import turns

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import jax

random = np.random.default_rng(0)
on_host = [random.standard_normal((128, 16), dtype=np.float32) for _ in range(32)]
on_device = jax.device_put(on_host)
features = jax.device_put(np.ones(16, np.float32))


@jax.jit
def predict(draws, x):
    return jax.numpy.tanh(sum(draws) * x).mean(axis=0)


def slow():
    predict(on_host, features).block_until_ready()  # cause: blocking-copy


def fixed():
    predict(on_device, features).block_until_ready()


turns.run(slow, fixed, lambda: None, steps=40, rounds=5)
