"""A Taichi simulation that checks on a few of its particles from Python after every step."""

import taichi as ti

ti.init(arch=ti.cuda)

COUNT, DT = 100_000, 1e-3
height = ti.field(ti.f32, COUNT)
speed = ti.field(ti.f32, COUNT)


@ti.kernel
def advance():  # type: ignore[no-untyped-def]  # Taichi rejects "-> None"
    for i in height:
        speed[i] -= 9.8 * DT
        height[i] += speed[i] * DT
        if height[i] < 0:
            height[i], speed[i] = -height[i], -0.9 * speed[i]


height.fill(1.0)
lowest = 1.0
for _ in range(1000):
    advance()
    for i in range(4):
        lowest = min(lowest, height[i])
    speed[0] = 0
print(f"lowest point: {lowest:.4f}")
