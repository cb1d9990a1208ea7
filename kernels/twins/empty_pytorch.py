"""PyTorch, zero_() on one element."""

from on_torch import empty, serve

cell = empty(1)
serve(__doc__, cell.zero_, cell)
