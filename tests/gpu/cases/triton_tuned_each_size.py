"""Keys an autotuner on a size that is new in each step. The fix rounds the key."""

# verdict: host-bound
import itertools

import torch
import triton
import triton.language as tl
import turns

x = torch.zeros(1 << 20, device="cuda")
sizes = itertools.count(1 << 19, 16)


@triton.autotune([triton.Config({"BLOCK": block}) for block in (256, 1024)], key=["key"])
@triton.jit
def fill(x, size, key, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, 1.0, at < size)


def step(rounded):
    size = next(sizes)
    launch = fill[lambda meta: (triton.cdiv(size, meta["BLOCK"]),)]
    launch(x, size, triton.next_power_of_2(size) if rounded else size)  # cause: setup-in-loop


turns.run(lambda: step(False), lambda: step(True), torch.cuda.synchronize, steps=2, rounds=1)
