import numpy as np
import taichi as ti

ti.init(arch=ti.cuda, offline_cache=False)
field = ti.field(ti.f32, 1024)
total = ti.field(ti.f32, ())
array = ti.ndarray(ti.f32, 1024)


@ti.kernel
def shift(amount: ti.f32):
    for i in field:
        field[i] += amount


@ti.kernel
def scale(values: ti.types.ndarray(), factor: ti.f32):
    for i in values:
        values[i] *= factor


@ti.kernel
def first() -> ti.f32:
    return field[0]


seen = 0.0
for i in range(30):
    shift(0.5)  # reads=0 writes=0
    scale(array, 2.0)  # reads=0 writes=0
    seen += field[i]  # reads=30 writes=0
    seen += array[i] + array[i + 1]  # reads=60 writes=0
for i in range(20):
    field[i] = 1.0  # reads=0 writes=20
    array[i] = 3.0  # reads=0 writes=20
    total[None] += 1.0  # reads=20 writes=20
    seen += first()  # reads=20 writes=0
values = field.to_numpy()  # reads=0 writes=0
print("result", seen, np.sum(values), array.to_numpy().sum())
