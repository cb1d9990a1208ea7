"""Two phases marked with NVTX, the second with a range inside each step."""

import torch
from torch.cuda import nvtx

small, large = torch.ones(64, device="cuda"), torch.ones(4096, 4096, device="cuda")
with nvtx.range("small"):
    for _ in range(100):
        small.mul_(1)
for _ in range(20):
    with nvtx.range("product"):
        product = large @ large
        torch.cuda.synchronize()
    small.mul_(1).sum().item()
print("result", product[0, 0].item())
