"""Gives a jitted function a new length each time (jax-ml/jax, issue 15412). The fix pads."""

# verdict: host-bound
import itertools
import os

import numpy as np
import turns

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import jax

score = jax.jit(lambda x: jax.numpy.tanh(x * 0.5).sum())
lengths = itertools.count(300)


def slow():
    x = np.ones(next(lengths), "f4")
    score(x).block_until_ready()  # cause: recompile


def fixed():
    x = np.ones(next(lengths), "f4")
    score(np.pad(x, (0, 1024 - x.size))).block_until_ready()


turns.run(slow, fixed, lambda: None, steps=3, rounds=1)
