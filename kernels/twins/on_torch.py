"""What the twins in PyTorch and Triton share: the inputs as tensors on the device."""

from typing import Any, Callable, Optional

import harness
import problem
import torch

inputs = [torch.from_numpy(source).cuda() for source in problem.inputs]


def empty(*shape: int) -> Any:
    return torch.empty(shape, dtype=getattr(torch, problem.dtype), device="cuda")


def upload() -> None:
    for tensor, source in zip(inputs, problem.inputs):
        tensor.copy_(torch.from_numpy(source))


def serve(summary: Optional[str], launch: Callable[[], object], result: Any) -> None:
    harness.serve(summary, torch.cuda.synchronize, launch, lambda: result.cpu().numpy(), upload)
