"""The contestant for PyTorch or Taichi: framework.py NAME SOCKET. contest.py has the protocol."""

import importlib
import os
import socket
import sys
import time
from collections.abc import Callable
from typing import Any

Action = Callable[[], object]


def torch_step(torch: Any) -> tuple[Action, Action]:
    """A training step of a narrow network, whose kernels are all small."""
    nn = torch.nn
    blocks = [(nn.Linear(256, 256), nn.LayerNorm(256), nn.GELU()) for _ in range(10)]
    model = nn.Sequential(*(layer for block in blocks for layer in block)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(32, 256, device="cuda")
    # Backward runs on the calling thread, which is the one that is pinned.
    torch.autograd.set_multithreading_enabled(False)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step, torch.cuda.synchronize


def taichi_step(ti: Any) -> tuple[Action, Action]:
    """Four small kernels and one scalar read."""
    ti.init(arch=ti.cuda, offline_cache=False, enable_fallback=False, device_memory_GB=0.25)
    heat = ti.field(ti.f32, 1024)

    def relax():  # type: ignore[no-untyped-def]  # Taichi takes `-> None` for a returned type
        for i in heat:
            heat[i] = heat[i] * 0.5 + 1

    kernel = ti.kernel(relax)

    def step() -> object:
        for _ in range(4):
            kernel()
        return heat[0]

    return step, ti.sync


def run(step: Action, synchronize: Action, steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        step()
    synchronize()
    return (time.perf_counter() - start) / steps


def main() -> None:
    name, address = sys.argv[1:]
    module = importlib.import_module(name)
    step, synchronize = {"torch": torch_step, "taichi": taichi_step}[name](module)
    run(step, synchronize, 2)
    profiler = "TORCH_PROFILER" in os.environ and module.profiler.profile(with_stack=True)
    if profiler:
        profiler.start()
    with socket.socket(socket.AF_UNIX) as referee:
        referee.connect(address)
        channel = referee.makefile("rw")
        print(os.getpid(), file=channel, flush=True)
        for line in iter(channel.readline, ""):
            run(step, synchronize, 1)
            print(run(step, synchronize, int(line.split()[0])), file=channel, flush=True)
    if profiler:
        os._exit(0)  # it would spend a minute on its events


if __name__ == "__main__":
    main()
