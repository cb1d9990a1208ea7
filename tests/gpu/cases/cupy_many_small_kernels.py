"""Forty element-wise operations on a small array. The fix replays them as a graph."""

# verdict: host-bound
import cupy as cp
import turns

values = cp.ones(1 << 16, cp.float32)
stream = cp.cuda.Stream(non_blocking=True)
stream.use()


def slow():
    for _ in range(40):
        cp.sqrt(values, out=values)  # cause: launch-bound


cp.sqrt(values, out=values)
stream.begin_capture()
slow()
graph = stream.end_capture()
turns.run(slow, graph.launch, cp.cuda.Device().synchronize)
