"""Uploads constants anew (deepmodeling/deepmd-kit, pull request 3421). The fix keeps them."""

# verdict: host-bound
import torch
import turns
from torch.nn.functional import mse_loss

WEIGHTS = (1.0, 0.5, 0.2, 0.1, 0.05)
kept = [torch.tensor(weight, device="cuda") for weight in WEIGHTS]
guesses = [torch.randn(4096, 3, device="cuda") for _ in WEIGHTS]
labels = [torch.randn(4096, 3, device="cuda") for _ in WEIGHTS]


def slow():
    loss = 0
    for term, (guess, label) in enumerate(zip(guesses, labels)):
        weight = torch.tensor(WEIGHTS[term], device="cuda")  # cause: scalar-access|blocking-copy
        loss = loss + weight * mse_loss(guess, label)
    return loss


def fixed():
    loss = 0
    for term, (guess, label) in enumerate(zip(guesses, labels)):
        weight = kept[term]
        loss = loss + weight * mse_loss(guess, label)
    return loss


turns.run(slow, fixed, torch.cuda.synchronize, steps=300, rounds=5)
