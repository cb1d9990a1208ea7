"""Averages weights one by one (lightly-ai/lightly, pull request 1899). The fix does all at once."""

# verdict: host-bound
import torch
import turns

SHAPES = [(384, 128), (384,), (128, 384), (128,)] * 36
student = [torch.randn(shape, device="cuda") for shape in SHAPES]
gradients = [torch.randn(shape, device="cuda") for shape in SHAPES]
teacher = [weight.clone() for weight in student]


def descend():
    torch._foreach_add_(student, gradients, alpha=-1e-4)


def slow():
    descend()
    for average, weight in zip(teacher, student):
        average.lerp_(weight, 0.004)  # cause: launch-bound


def fixed():
    descend()
    torch._foreach_lerp_(teacher, student, 0.004)


turns.run(slow, fixed, torch.cuda.synchronize, steps=120, rounds=5)
