import jax
import numpy as np
import optax
import tick
from flax import nnx


class CNN(nnx.Module):
    def __init__(self, rngs):
        self.c1 = nnx.Conv(1, 32, (3, 3), rngs=rngs)
        self.c2 = nnx.Conv(32, 64, (3, 3), rngs=rngs)
        self.l1 = nnx.Linear(3136, 256, rngs=rngs)
        self.l2 = nnx.Linear(256, 10, rngs=rngs)

    def __call__(self, x):
        x = nnx.avg_pool(nnx.relu(self.c1(x)), (2, 2), (2, 2))
        x = nnx.avg_pool(nnx.relu(self.c2(x)), (2, 2), (2, 2))
        return self.l2(nnx.relu(self.l1(x.reshape(len(x), -1))))


model = CNN(nnx.Rngs(0))
opt = nnx.Optimizer(model, optax.adamw(5e-3), wrt=nnx.Param)


@nnx.jit
def train_step(model, opt, x, y):
    loss, g = nnx.value_and_grad(
        lambda m: optax.softmax_cross_entropy_with_integer_labels(m(x), y).mean()
    )(model)
    opt.update(model, g)
    return loss


structure, state = nnx.split((model, opt))


@jax.jit
def pure_step(state, x, y):
    model, opt = nnx.merge(structure, state)
    return train_step(model, opt, x, y), nnx.state((model, opt))


np.random.seed(0)
X = np.random.rand(64, 32, 28, 28, 1).astype("f4")
Y = np.random.randint(0, 10, (64, 32)).astype("i4")
hist = []
for i in range(600):
    if "s" in tick.FIX:
        loss, state = pure_step(state, X[i % 64], Y[i % 64])
    else:
        loss = train_step(model, opt, X[i % 64], Y[i % 64])
    hist.append(float(loss) if "l" not in tick.FIX else loss)
    tick.tick()
tick.done(loss=float(hist[-1]))
