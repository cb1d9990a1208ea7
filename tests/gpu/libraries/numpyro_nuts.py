"""NumPyro's NUTS on a small regression."""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as distributions
import tick
from numpyro.infer import MCMC, NUTS

x = jnp.linspace(0, 1, 64)


def model():
    slope = numpyro.sample("slope", distributions.Normal(0, 10))
    numpyro.sample("y", distributions.Normal(slope * x, 0.1), obs=3 * x)


sampler = MCMC(NUTS(model), num_warmup=100, num_samples=100, progress_bar=False)
sampler.run(jax.random.key(0))
tick.tick()
tick.done(slope=float(sampler.get_samples()["slope"].mean()))
