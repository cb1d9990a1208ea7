"""Has cuDNN tune every new shape (pytorch/pytorch, issue 2759). The fix turns the tuning off."""

# verdict: host-bound
import itertools

import torch
import turns

torch.set_grad_enabled(False)
conv = torch.nn.Conv2d(64, 64, 3, padding=1).cuda()
pool = torch.rand(16 * 64 * 160 * 160, device="cuda")
sizes = itertools.product(range(120, 160), range(120, 160))


def step(tuned):
    torch.backends.cudnn.benchmark = tuned
    height, width = next(sizes)
    x = pool[: 16 * 64 * height * width].view(16, 64, height, width)
    for _ in range(4):
        x = conv(x).relu_()  # cause: setup-in-loop


turns.run(lambda: step(True), lambda: step(False), torch.cuda.synchronize, steps=4, rounds=2)
