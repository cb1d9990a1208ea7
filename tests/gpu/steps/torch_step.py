"""python torch_step.py NAME [graph]: repeats a step, or a graph of it that is captured by hand."""

import statistics
import sys
import time

import torch
from torch import nn

torch.manual_seed(0)
torch.set_default_device("cuda")


def inference():
    layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model, state = nn.TransformerEncoder(layer, 6).eval(), torch.randn(4, 32, 256)
    return torch.no_grad()(lambda: state.copy_(model(state)))


def training():
    blocks = [[nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU()] for _ in range(8)]
    model = nn.Sequential(*sum(blocks, []), nn.Flatten(), nn.Linear(32 * 16 * 16, 10))
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    images, labels = torch.randn(16, 32, 16, 16), torch.randint(10, (16,))

    def step():
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    return step


def recurrent():
    cell, inputs, state = nn.GRUCell(128, 128), torch.randn(24, 8, 128), torch.zeros(8, 128)

    @torch.no_grad()
    def step():
        hidden = state
        for each in inputs:
            hidden = cell(each, hidden)
        state.add_(hidden, alpha=0.01)

    return step


def captured(step):
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


step = globals()[sys.argv[1]]()
torch.set_default_device(None)
if "graph" in sys.argv:
    step = captured(step)
times = []
for _ in range(400):
    start = time.perf_counter_ns()
    step()
    torch.cuda.synchronize()
    times.append(time.perf_counter_ns() - start)
print(statistics.median(times))
