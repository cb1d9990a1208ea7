"""CuPy, add."""

import cupy as cp
from on_cupy import inputs, serve

a, b = inputs
total = cp.empty_like(a)
serve(__doc__, lambda: cp.add(a, b, out=total), total)
