"""Prints how many of 50 kernels JAX's profiler saw, twice. The argument says when it starts."""

import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp

add = jax.jit(lambda values: values + 1)


def count_up(values, times):
    for _ in range(times):
        values = add(values)
    return values.block_until_ready()


earlier = 12_000 if sys.argv[1] == "between-windows" else 1000
values = count_up(jnp.ones(8), earlier)
for _ in range(2):
    with tempfile.TemporaryDirectory() as directory:
        with jax.profiler.trace(directory):
            values = count_up(values, 50)
        (path,) = Path(directory).rglob("*.xplane.pb")
        planes = jax.profiler.ProfileData.from_file(str(path)).planes
        lines = [line for plane in planes if "GPU" in plane.name for line in plane.lines]
        events = [event for line in lines if "Stream" in line.name for event in line.events]
        print(sum(300 < event.duration_ns < 1e6 for event in events if "add" in event.name))
assert count_up(values, 12_000)[0] == 12_101 + earlier
