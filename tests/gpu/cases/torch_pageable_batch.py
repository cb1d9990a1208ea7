"""Uploads each batch from ordinary memory. The fix pins it."""

# verdict: copy-bound
import torch
import turns

pageable = torch.randn(8192, 1024)
pinned = pageable.pin_memory()
weights = torch.randn(1024, 512, device="cuda")


def step(batch):
    on_device = batch.cuda()  # cause: pageable-copy
    return on_device @ weights


turns.run(lambda: step(pageable), lambda: step(pinned), torch.cuda.synchronize, steps=8)
