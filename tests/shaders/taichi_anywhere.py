"""python taichi_anywhere.py ARCH [STEPS]. Comments give what a line does in 50 steps."""

import sys

import taichi as ti

ti.init(arch=getattr(ti, sys.argv[1]), enable_fallback=False, offline_cache=False)
N = 4096
heat, cells = ti.field(ti.f32, N), ti.ndarray(ti.f32, 16)


@ti.kernel
def warm(by: ti.f32):
    for i in heat:
        heat[i] += by


@ti.kernel
def halve():
    for i in heat:
        heat[i] *= 0.5


seen = 0.0
for step in range(int(sys.argv[2]) if sys.argv[2:] else 50):
    warm(2)  # launches=50
    halve()  # launches=50
    seen += heat[1] + heat[2]  # reads=100
    heat[0] = step  # writes=50
    cells[3] = step  # writes=50
    seen += cells[3]  # reads=50
print("result", seen, heat.to_numpy().sum())
