"""Looks at eight cells from Python after every step. The fix looks only at the end."""

# verdict: host-bound
import taichi as ti
import turns

ti.init(arch=ti.cuda, offline_cache=False)
heat = ti.field(ti.f32, 1 << 24)


@ti.kernel
def relax():
    for i in heat:
        heat[i] = heat[i] * 0.5 + 1


def slow():
    relax()
    return [heat[i] for i in range(8)]  # cause: scalar-access


turns.run(slow, relax, ti.sync)
