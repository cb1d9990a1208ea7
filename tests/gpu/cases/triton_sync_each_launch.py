"""Synchronises after every launch. The fix does not."""

# verdict: host-bound
import torch
import triton
import triton.language as tl
import turns

values = torch.zeros(1 << 21, device="cuda")


@triton.jit
def add_one(pointer, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(pointer + offsets, tl.load(pointer + offsets) + 1)


def fixed():
    add_one[(1 << 11,)](values, BLOCK=1024)


def slow():
    fixed()
    torch.cuda.synchronize()  # cause: sync-in-loop


turns.run(slow, fixed, torch.cuda.synchronize, steps=100)
