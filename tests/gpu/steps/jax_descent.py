import jax
import jax.numpy as jnp

inputs = jax.random.normal(jax.random.key(0), (64, 128))
weights = [0.1 * jax.random.normal(jax.random.key(i), (128, 128)) for i in range(4)]


@jax.value_and_grad
def loss_of(weights):
    hidden = inputs
    for weight in weights:
        hidden = jnp.tanh(hidden @ weight)
    return jnp.mean((hidden - inputs) ** 2)


@jax.jit
def descend(weights):
    loss, gradients = loss_of(weights)
    return loss, [weight - 0.01 * gradient for weight, gradient in zip(weights, gradients)]


for _ in range(3000):
    loss, weights = descend(weights)
    last = float(loss)
print(last)
