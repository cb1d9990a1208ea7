import cupy as cp
import numpy as np

values = cp.arange(1024, dtype=cp.float32)
one = np.ones(1, np.float32)
seen = 0.0
for i in range(30):
    values += 1  # reads=0 writes=0
    seen += float(values[i])  # reads=30 writes=0
for i in range(20):
    values[i : i + 1].set(one)  # reads=0 writes=20
    values[i + 100] = 1.5  # reads=0 writes=0 fills=20
    values[i + 200] = 0  # reads=0 writes=0 fills=20
print("result", seen, values.get().sum())
