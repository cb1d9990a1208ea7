"""Does this one a[1] = 0 matter? Not beside a kernel of milliseconds."""

# verdict: gpu-bound
import taichi as ti
import turns

ti.init(arch=ti.cuda, offline_cache=False)
heat = ti.field(ti.f32, 1 << 24)


@ti.kernel
def iterate():
    for i in heat:
        value = heat[i]
        for _ in range(3000):
            value = ti.sin(value) + 0.5
        heat[i] = value


def slow():
    iterate()
    heat[1] = 0  # tempting: scalar-access


turns.run(slow, iterate, ti.sync, steps=4, rounds=3)
