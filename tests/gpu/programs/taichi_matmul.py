"""Real kernels of tens of microseconds and more, to compare durations with another profiler."""

import taichi as ti

ti.init(arch=ti.cuda, offline_cache=False)
SIZE = 512
left, product = ti.field(ti.f32, (SIZE, SIZE)), ti.field(ti.f32, (SIZE, SIZE))
stream = ti.field(ti.f32, 1 << 24)


@ti.kernel
def multiply():
    for i, j in product:
        total = 0.0
        for k in range(SIZE):
            total += left[i, k] * left[k, j]
        product[i, j] = total


@ti.kernel
def decay():
    for i in stream:
        stream[i] = stream[i] * 0.5 + 1


left.fill(0.5)
for _ in range(200):
    multiply()  # launches=200
    decay()  # launches=200
print("result", product[3, 4], stream[7])
