"""Sets a boundary cell of an ndarray from Python. The fix sets it in the kernel."""

# verdict: host-bound
import taichi as ti
import turns

ti.init(arch=ti.cuda, offline_cache=False)
heat = ti.ndarray(ti.f32, 1 << 24)


@ti.kernel
def relax(cells: ti.types.ndarray(), boundary: ti.i32):
    for i in cells:
        cells[i] = 0.0 if i == boundary else cells[i] * 0.5 + 1


def slow():
    relax(heat, -1)
    heat[1] = 0  # cause: scalar-access


turns.run(slow, lambda: relax(heat, 1), ti.sync)
