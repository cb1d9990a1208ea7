"""Collects garbage after each step (huggingface/peft, pull request 2894). The fix does not."""

# verdict: host-bound
import gc

import torch
import turns
from torch import nn

net = nn.Sequential(*[m for _ in range(8) for m in (nn.Linear(2048, 2048), nn.Tanh())]).cuda()
x = torch.rand(4096, 2048, device="cuda")
sgd = torch.optim.SGD(net.parameters(), 0.01)


def fixed():
    sgd.zero_grad()
    net(x).square().mean().backward()
    sgd.step()


def slow():
    fixed()
    gc.collect()  # cause: host-stall


turns.run(slow, fixed, torch.cuda.synchronize, steps=3, rounds=1)
