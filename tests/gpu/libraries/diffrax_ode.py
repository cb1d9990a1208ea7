import diffrax as dx
import jax
import jax.numpy as jnp
import tick


@jax.jit
def solve(y0):
    return dx.diffeqsolve(
        dx.ODETerm(lambda t, y, a: jnp.stack([y[1], (1 - y[0] ** 2) * y[1] - y[0]])),
        dx.Tsit5(),
        0,
        10,
        0.1,
        y0,
        stepsize_controller=dx.PIDController(1e-5, 1e-5),
    ).ys[0]


y = jnp.array([1.0, 0.0])
g = solve.lower(y).compile()
for _i in range(100):
    y = g(y).block_until_ready()
    tick.tick()
tick.done(y=float(y[0]))
