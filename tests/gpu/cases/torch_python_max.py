"""Finds a tensor's largest element with Python's max(). The fix uses the tensor's own."""

# verdict: host-bound
import torch
import turns

x = torch.rand(200, device="cuda")


def slow():
    return float(max(x.mul_(1)))  # cause: scalar-access


turns.run(slow, lambda: float(x.mul_(1).max()), torch.cuda.synchronize, steps=20, rounds=3)
