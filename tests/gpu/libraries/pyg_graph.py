"""pyg_gcn.py as a graph. It can be captured only with FIX=cm."""

import tick
import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv

torch.manual_seed(0)
x = torch.randn(2708, 1433).to("cuda")
ei = torch.randint(0, 2708, (2, 10556)).to("cuda")
y = torch.randint(0, 7, (2708,)).to("cuda")
mask = (torch.arange(2708) < 140).to("cuda")
if "m" in tick.FIX:
    mask = mask.nonzero()[:, 0]


class GCN(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.c1 = GCNConv(1433, 16, cached="c" in tick.FIX)
        self.c2 = GCNConv(16, 7, cached="c" in tick.FIX)

    def forward(self, x, ei):
        x = self.c1(x, ei).relu()
        x = F.dropout(x, 0.5, self.training)
        return self.c2(x, ei)


model = GCN().to("cuda")
opt = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4, capturable=True)


def step():
    loss = F.cross_entropy(model(x, ei)[mask], y[mask])
    loss.backward()
    opt.step()
    return loss


st = torch.cuda.Stream()
st.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(st):
    for _ in range(3):
        opt.zero_grad()
        step()
torch.cuda.current_stream().wait_stream(st)
g = torch.cuda.CUDAGraph()
opt.zero_grad()
with torch.cuda.graph(g):
    loss = step()
for _epoch in range(600):
    g.replay()
    last = loss.item()
    tick.tick()
tick.done(loss=last)
