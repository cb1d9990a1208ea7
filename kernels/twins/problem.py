"""The problem that a twin is asked to solve, and the test of its result."""

import sys
from typing import Any

import numpy as np

Array = Any

workload, name = sys.argv[1:3]
rows, columns = int(sys.argv[3]), int(sys.argv[4])
dtype = sys.argv[5]
block = int(sys.argv[6]), int(sys.argv[7])
block_size = block[0] * block[1]
actions = sys.argv[8]


def blocks_for(count: int, per_block: int = block_size) -> int:
    return -(-count // per_block)


def _eighths(seed: int, *shape: int) -> Array:
    """Sums of their products are exact, in any order and even with TF32 inputs."""
    pattern = np.random.default_rng(seed).integers(-8, 9, 65521) / 8
    return np.resize(pattern.astype(dtype), shape)


_shapes: dict[str, list[tuple[int, ...]]] = {
    "vecadd": [(rows,), (rows,)],
    "matvec": [(rows, columns), (columns,)],
    "matmul": [(rows, rows), (rows, rows)],
}
inputs = [_eighths(seed, *shape) for seed, shape in enumerate(_shapes.get(workload, []))]
value = 1.5  # of the scalar


def is_right(result: Array) -> bool:
    if workload == "scalar":
        return bool(result == value)
    if workload == "vecadd":
        return bool(np.array_equal(result, inputs[0] + inputs[1]))
    if workload == "matvec":
        return bool(np.array_equal(result, inputs[0] @ inputs[1]))
    if workload == "matmul":
        probe = np.arange(rows) % 17 + 1.0
        return bool(np.array_equal(result @ probe, inputs[0] @ (inputs[1] @ probe)))
    return True
