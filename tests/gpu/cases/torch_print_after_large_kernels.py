"""The read takes milliseconds, all spent waiting. The fix drops it."""

# verdict: gpu-bound
import torch
import turns

matrix = torch.randn(8192, 8192, device="cuda")


def fixed():
    return (matrix @ matrix).mean()


def slow():
    loss = fixed()
    return loss.item()  # tempting: scalar-access


turns.run(slow, fixed, torch.cuda.synchronize, steps=3, rounds=3)
