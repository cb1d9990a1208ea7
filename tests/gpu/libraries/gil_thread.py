"""Inference beside a busy Python thread, after github.com/pytorch/pytorch/issues/77139."""

import multiprocessing
import threading
import time

import tick


def busy(microseconds):
    end = time.perf_counter() + microseconds / 1e6
    while time.perf_counter() < end:
        pass


def bookkeeping():
    while True:
        busy(4000)  # blame
        time.sleep(0.006)


helper = multiprocessing.get_context("fork").Process if tick.FIX else threading.Thread
helper(target=bookkeeping, daemon=True).start()

import torch  # noqa: E402
from torch import nn  # noqa: E402

torch.set_grad_enabled(False)
net = nn.Sequential(*[m for _ in range(30) for m in (nn.Linear(2048, 2048), nn.Tanh())]).cuda()
x = torch.rand(256, 2048, device="cuda")


def step():
    net(x)
    torch.cuda.synchronize()


for _ in range(406):
    step()
    tick.tick()
tick.done()
