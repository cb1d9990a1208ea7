"""A small training step, backward pass and optimiser included. The fix replays it as a graph."""

# verdict: host-bound
import torch
import turns

layers = [layer for _ in range(8) for layer in (torch.nn.Linear(512, 512), torch.nn.ReLU())]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
batch = torch.randn(512, 512, device="cuda")
torch.cuda.set_stream(torch.cuda.Stream())


def slow():
    optimizer.zero_grad()
    loss = model(batch).square().mean()  # cause: launch-bound
    loss.backward()
    optimizer.step()


slow()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    slow()
turns.run(slow, graph.replay, torch.cuda.synchronize, steps=10)
