"""Runs beside a busy Python thread (pytorch/pytorch, issue 77139). The fix takes that away."""

# verdict: host-bound
import threading
import time

import torch
import turns
from torch import nn

torch.set_grad_enabled(False)
net = nn.Sequential(*[m for _ in range(30) for m in (nn.Linear(2048, 2048), nn.Tanh())]).cuda()
x = torch.rand(256, 2048, device="cuda")
wanted = threading.Event()


def bookkeeping():
    while wanted.wait():
        turns.busy(4000)  # cause: host-stall
        time.sleep(0.006)


def fixed():
    net(x)
    torch.cuda.synchronize()


def slow():
    wanted.set()
    fixed()
    wanted.clear()


threading.Thread(target=bookkeeping, daemon=True).start()
turns.run(slow, fixed, torch.cuda.synchronize, rounds=3)
