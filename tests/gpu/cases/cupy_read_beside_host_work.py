"""The read looks guilty, but the host has 5 ms of other work. The fix drops the read."""

# verdict: host-bound
import cupy as cp
import turns

values = cp.ones(1 << 16, cp.float32)


def fixed():
    turns.busy(5000)
    cp.sqrt(values, out=values)  # cause: host-stall


def slow():
    fixed()
    return float(values[0])  # tempting: scalar-access


turns.run(slow, fixed, cp.cuda.Device().synchronize, steps=5)
