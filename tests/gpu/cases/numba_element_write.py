"""Sets a boundary cell from Python. The fix sets it in the kernel."""

# verdict: host-bound
import numpy as np
import turns

np.row_stack = np.vstack  # numba-cuda still imports it
from numba import cuda  # noqa: E402

heat = cuda.to_device(np.zeros(1 << 24, np.float32))


@cuda.jit
def relax(cells, boundary):
    i = cuda.grid(1)
    cells[i] = 0 if i == boundary else cells[i] * 0.5 + 1


def slow():
    relax[1 << 16, 256](heat, -1)
    heat[1] = 0  # cause: scalar-access


turns.run(slow, lambda: relax[1 << 16, 256](heat, 1), cuda.synchronize)
