"""Passes a NumPy array to a kernel. The fix keeps it in a ti.ndarray."""

# verdict: copy-bound
import numpy as np
import taichi as ti
import turns

ti.init(arch=ti.cuda, offline_cache=False)
on_host = np.zeros(1 << 21, np.float32)
on_device = ti.ndarray(ti.f32, 1 << 21)


@ti.kernel
def iterate(cells: ti.types.ndarray()):
    for i in cells:
        value = cells[i]
        for _ in range(1000):
            value = ti.sin(value) + 0.5
        cells[i] = value


def slow():
    iterate(on_host)  # cause: round-trip-copy


turns.run(slow, lambda: iterate(on_device), ti.sync, steps=10)
