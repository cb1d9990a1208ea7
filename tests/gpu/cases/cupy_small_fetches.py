"""Fetches an array row by row (JuliaGPU/CUDA.jl, issue 2112). The fix fetches it whole."""

# verdict: mixed|host-bound
import cupy as cp
import turns

x = cp.ones((100, 96), "f4")


def slow():
    cp.add(x, 1, out=x)
    return [x[i].get() for i in range(100)]  # cause: blocking-copy


def fixed():
    cp.add(x, 1, out=x)
    return list(x.get())


turns.run(slow, fixed, cp.cuda.Device().synchronize, rounds=3)
