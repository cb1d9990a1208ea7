"""An ordinary training loop, with the usual logging of the loss."""

import torch
from torch import nn

torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
model = nn.Sequential(nn.TransformerEncoder(layer, 4), nn.Linear(256, 100)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batches = [(torch.randn(16, 64, 256), torch.randint(0, 100, (16, 64))) for _ in range(40)]

total = 0.0
for inputs, targets in batches:
    inputs, targets = inputs.cuda(), targets.cuda()
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten())
    loss.backward()
    optimizer.step()
    total += loss.item()
print("result", total)
