"""A training step that ends with a garbage collection (huggingface/peft, pull request 2894)."""

import gc

import tick
import torch
from torch import nn

net = nn.Sequential(*[m for _ in range(8) for m in (nn.Linear(2048, 2048), nn.Tanh())]).cuda()
x = torch.rand(4096, 2048, device="cuda")
sgd = torch.optim.SGD(net.parameters(), 0.01)


def step():
    sgd.zero_grad()
    loss = net(x).square().mean()
    loss.backward()
    sgd.step()
    if not tick.FIX:
        gc.collect()  # blame


for _ in range(26):
    step()
    tick.tick()
torch.cuda.synchronize()
tick.done()
