import cupy as cp
import cupyx.scipy.sparse as csp
import numpy as np
import scipy.sparse as sp
import tick
from cupyx.scipy.sparse.linalg import cg

n = 256
T = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n))
A = csp.csr_matrix(sp.kronsum(T, T).tocsr() + 0.02 * sp.eye(n * n, format="csr"))
u = cp.asarray(np.random.default_rng(0).random(n * n))
cg(A, u, maxiter=3)
it = []
for _step in range(50):
    u, info = cg(A, u, rtol=1e-8, callback=it.append)
    u /= cp.linalg.norm(u)
    tick.tick()
tick.done(iters=len(it), u=float(u.sum()))
