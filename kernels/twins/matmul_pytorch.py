"""PyTorch, mm, which calls cuBLAS."""

import torch
from on_torch import empty, inputs, serve
from problem import rows

result = empty(rows, rows)
serve(__doc__, lambda: torch.mm(*inputs, out=result), result)
