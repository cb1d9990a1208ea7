import numpy as np

np.row_stack = np.vstack  # numba-cuda still imports it
from numba import cuda  # noqa: E402


@cuda.jit
def diffuse(old, new):
    i = cuda.grid(1)
    if 0 < i < len(old) - 1:
        new[i] = old[i] + 0.2 * (old[i - 1] - 2 * old[i] + old[i + 1])


heat = cuda.to_device(np.random.default_rng(0).random(1 << 16))
spare = cuda.to_device(np.zeros(1 << 16))
for _ in range(3000):
    diffuse[256, 256](heat, spare)
    diffuse[256, 256](spare, heat)
    middle = heat[1 << 15]
print(middle)
