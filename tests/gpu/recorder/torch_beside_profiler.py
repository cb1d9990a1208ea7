"""Prints how many kernels torch.profiler saw. With `first`, it starts before CUDA does."""

import sys

import torch

if sys.argv[1] != "first":
    torch.ones(8, device="cuda")
with torch.profiler.profile() as profiler:
    values = torch.ones(8, device="cuda")
    for _ in range(50):
        values += 1
    torch.cuda.synchronize()
for _ in range(12_000):
    values += 1
assert values[0].item() == 12_051
print(sum(event.device_type.name == "CUDA" for event in profiler.events()))
