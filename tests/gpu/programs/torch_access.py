import torch

values = torch.zeros(1024, device="cuda")
seen = 0.0
for i in range(30):
    values.add_(1)  # reads=0 writes=0
    seen += values[i].item()  # reads=30 writes=0
for i in range(20):
    values[i] = 1.5  # reads=0 writes=20
    values[i + 100].fill_(2)  # reads=0 writes=0
print("result", seen, values.cpu().sum().item())
