"""Prepares each batch on the main thread. The fix has it ready."""

# verdict: host-bound
import torch
import turns

matrix = torch.randn(2048, 2048, device="cuda")


def fixed():
    return (matrix @ matrix).relu()  # cause: host-stall


def slow():
    turns.busy(1500)
    return fixed()


turns.run(slow, fixed, torch.cuda.synchronize, steps=15)
