"""The contestant for PyTorch or Taichi: framework.py NAME SOCKET. contest.py has the protocol."""

import importlib
import os
import socket
import sys
import time
from collections.abc import Callable
from typing import Any

Step = Callable[[int], object]  # takes the phase
Action = Callable[[], object]


def torch_step(torch: Any) -> tuple[Step, Action]:
    """A training step of a narrow network, whose kernels are all small, beside a graph."""
    nn = torch.nn
    blocks = [(nn.Linear(256, 256), nn.LayerNorm(256), nn.GELU()) for _ in range(10)]
    model = nn.Sequential(*(layer for block in blocks for layer in block)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batches = [torch.randn(size, 256, device="cuda") for size in (32, 48)]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        batches[0].add_(0)
    # Backward runs on the calling thread, which is the one that is pinned.
    torch.autograd.set_multithreading_enabled(False)

    def step(phase: int) -> None:
        optimizer.zero_grad()
        if phase:
            model(batches[1]).abs().mean().backward()
        else:
            model(batches[0]).square().mean().backward()
        optimizer.step()

    def synchronize() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return step, synchronize


def taichi_step(ti: Any, back_end: str) -> tuple[Step, Action]:
    """Four or five small kernels and one scalar read."""
    arch = getattr(ti, back_end or "cuda")
    ti.init(arch=arch, offline_cache=False, enable_fallback=False, device_memory_GB=0.25)
    heat = ti.field(ti.f32, 1024)

    def relax():  # type: ignore[no-untyped-def]  # Taichi takes `-> None` for a returned type
        for i in heat:
            heat[i] = heat[i] * 0.5 + 1

    kernel = ti.kernel(relax)

    def step(phase: int) -> object:
        for _ in range(4 + phase):
            kernel()
        return heat[0]

    return step, ti.sync


def run(step: Step, synchronize: Action, steps: int, phase: int) -> float:
    synchronize()  # the GPU has been serving another process, and must switch to this one
    start = time.perf_counter()
    for _ in range(steps):
        step(phase)
    synchronize()
    return (time.perf_counter() - start) / steps


def main() -> None:
    name, address = sys.argv[1:]
    name, _, back_end = name.partition("-")
    module = importlib.import_module(name)
    step, synchronize = torch_step(module) if name == "torch" else taichi_step(module, back_end)
    for phase in 0, 1:  # loads the kernels
        step(phase)
    profiler = "TORCH_PROFILER" in os.environ and module.profiler.profile(with_stack=True)
    if profiler:
        profiler.start()
    with socket.socket(socket.AF_UNIX) as referee:
        referee.connect(address)
        channel = referee.makefile("rw")
        print(os.getpid(), file=channel, flush=True)
        for line in iter(channel.readline, ""):
            steps, phase = map(int, line.split()[:2])
            print(run(step, synchronize, steps, phase), file=channel, flush=True)
    if profiler:
        os._exit(0)  # it would spend a minute on its events


if __name__ == "__main__":
    main()
