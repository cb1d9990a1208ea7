"""Triton has no arrays of its own: its users reach a scalar through PyTorch."""

import importlib

for module in ("triton", "scalar_pytorch"):
    importlib.import_module(module)
