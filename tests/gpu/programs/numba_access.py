import numpy as np

np.row_stack = np.vstack  # numba-cuda still imports it
from numba import cuda  # noqa: E402


@cuda.jit
def increment(values):
    values[cuda.grid(1)] += 1


values = cuda.to_device(np.zeros(1024, np.float32))
seen = 0.0
for i in range(30):
    increment[4, 256](values)  # reads=0 writes=0
    seen += values[i]  # reads=30 writes=0
for i in range(20):
    values[i] = 1.5  # reads=0 writes=20
print("result", seen, values.copy_to_host().sum())
