"""Loops over a sparse field that is full. The fix makes it dense."""

# verdict: gpu-bound
import taichi as ti
import turns

ti.init(arch=ti.cuda, offline_cache=False)
sparse, dense = ti.field(ti.f32), ti.field(ti.f32)
ti.root.pointer(ti.ij, 64).dense(ti.ij, 16).place(sparse)
ti.root.dense(ti.ij, 64).dense(ti.ij, 16).place(dense)


@ti.kernel
def fill():
    for i, j in ti.ndrange(1024, 1024):
        sparse[i, j] = 1
        dense[i, j] = 1


def relaxing(x):
    @ti.kernel
    def relax():
        for i, j in x:
            x[i, j] = x[i, j] * 0.5 + 1

    def step():
        for _ in range(10):
            relax()  # cause: hot-kernel
        ti.sync()

    return step


fill()
turns.run(relaxing(sparse), relaxing(dense), ti.sync, steps=100, rounds=3)
