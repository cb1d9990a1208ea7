"""Sums the elements that a mask picks (pytorch/pytorch, issue 12461). The fix multiplies by it."""

# verdict: host-bound
import torch
import turns

errors = [torch.rand(1 << 16, device="cuda") for _ in range(8)]


def slow():
    total = 0
    for error in errors:
        keep = error > 0.5
        part = error[keep].sum()  # cause: scalar-access
        total = total + part


def fixed():
    total = 0
    for error in errors:
        keep = error > 0.5
        part = (error * keep).sum()
        total = total + part


turns.run(slow, fixed, torch.cuda.synchronize, steps=80, rounds=3)
