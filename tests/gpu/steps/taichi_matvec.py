import numpy as np
import taichi as ti

ti.init(arch=ti.cuda)
N = 256
matrix, x, y = ti.field(ti.f32, (N, N)), ti.field(ti.f32, N), ti.field(ti.f32, N)


@ti.kernel
def matvec(scale: ti.f32):
    for row in y:
        total = 0.0
        for column in range(N):
            total += matrix[row, column] * x[column]
        y[row] = scale * total


matrix.from_numpy(np.random.default_rng(0).random((N, N), np.float32))
x.fill(1)
for step in range(5000):
    matvec(step)
    result = y.to_numpy()
print(result[0])
