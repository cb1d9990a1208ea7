"""Reads the residual in every iteration. The fix leaves it on the device."""

# verdict: host-bound
import cupy as cp
import turns

values = cp.ones(1 << 20, cp.float32)


def iterate():
    cp.multiply(values, 0.5, out=values)
    cp.add(values, 1, out=values)
    return values.sum()


def slow():
    residual = iterate()
    return float(residual)  # cause: scalar-access


turns.run(slow, iterate, cp.cuda.Device().synchronize)
