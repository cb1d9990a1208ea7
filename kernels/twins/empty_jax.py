"""JAX, a jitted add on one element."""

import numpy as np
from on_jax import serve
from problem import dtype

serve(__doc__, lambda cell: cell + 1, [np.zeros(1, dtype)])
