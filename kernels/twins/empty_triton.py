"""Triton."""

import torch
import triton
from harness import serve


@triton.jit
def empty() -> None:
    pass


serve(__doc__, torch.cuda.synchronize, lambda: empty[(1,)]())
