"""A small training loop that reads its loss each step.

Usage: torch_steps.py WIDTH [TRACE]. With TRACE, it runs under torch.profiler and writes that file.
"""

import sys
import warnings

import torch

STEPS = 12


def read_loss(loss):
    return loss.item()


def train(width, end_step):
    weights = torch.full((width, width), 0.001, device="cuda", requires_grad=True)
    batch = torch.ones(width, width, device="cuda")
    for _ in range(STEPS):
        with torch.cuda.nvtx.range("step"):
            loss = (batch @ weights).tanh().mean()
            loss.backward()
            with torch.no_grad():
                weights -= weights.grad
            weights.grad = None
            value = read_loss(loss)
        end_step()
    print("result", value)


if len(sys.argv) == 2:
    train(int(sys.argv[1]), lambda: None)
else:
    # Warm-up steps would keep their kernels out of the trace.
    warnings.simplefilter("ignore")
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=0, warmup=0, active=STEPS, repeat=1),
        on_trace_ready=lambda profiler: profiler.export_chrome_trace(sys.argv[2]),
        with_stack=True,
    ) as profiler:
        train(int(sys.argv[1]), profiler.step)
