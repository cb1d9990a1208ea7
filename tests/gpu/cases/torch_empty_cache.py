"""Empties the allocator's cache in every step. The fix leaves it alone."""

# verdict: host-bound
import torch
import turns

values = torch.randn(1 << 24, device="cuda")


def fixed():
    values.exp().sum()


def slow():
    fixed()
    torch.cuda.empty_cache()  # cause: alloc-in-loop


turns.run(slow, fixed, torch.cuda.synchronize, steps=20)
