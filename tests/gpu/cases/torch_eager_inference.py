"""A deep, narrow network in eager mode. The fix replays it as a graph."""

# verdict: host-bound
import torch
import turns

torch.set_grad_enabled(False)
blocks = [(torch.nn.Linear(256, 256), torch.nn.LayerNorm(256), torch.nn.GELU()) for _ in range(12)]
model = torch.nn.Sequential(*(layer for block in blocks for layer in block)).cuda()
batch = torch.randn(32, 256, device="cuda")


def slow():
    model(batch)  # cause: launch-bound
    torch.cuda.synchronize()


def fixed():
    graph.replay()
    torch.cuda.synchronize()


slow()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    model(batch)
turns.run(slow, fixed, torch.cuda.synchronize, steps=15)
