"""PyTorch, mv, which calls cuBLAS."""

import torch
from on_torch import empty, inputs, serve
from problem import rows

result = empty(rows)
serve(__doc__, lambda: torch.mv(*inputs, out=result), result)
