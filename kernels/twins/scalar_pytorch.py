"""PyTorch, tensor[0]."""

import problem
import torch
from harness import serve
from on_torch import empty

tensor = empty(1)


def write() -> None:
    tensor[0] = problem.value


write()
serve(__doc__, torch.cuda.synchronize, read=lambda: tensor[0].item(), upload=write)
