import torch
import triton
import triton.language as tl


@triton.jit
def add_one(pointer, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(pointer + offsets, tl.load(pointer + offsets) + 1)


values = torch.zeros(4096, device="cuda")
for _ in range(50):
    add_one[(16,)](values, BLOCK=256)  # launches=50
print("result", values.sum().item())
