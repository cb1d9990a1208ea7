"""The measurements behind tools/benchmark-import. Exits with 1 if a target is missed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TARGET_MB_PER_S = 100
MOST_MEMORY_GROWTH = 1.1  # with the same GPU events in a file several times the size
LAUNCHES_PER_STEP, STEPS, RUNS = 1000, 200, 3
KERNEL = (
    "void at::native::elementwise_kernel<128, {0}, at::native::gpu_kernel_impl_nocast<at::native::"
    "CUDAFunctor_add<c10::BFloat16> >(at::TensorIteratorBase&, at::native::CUDAFunctor_add<c10::"
    "BFloat16> const&)::{{lambda(int)#1}}>(int, at::native::gpu_kernel_impl_nocast<float>)"
)
SHAPES = (
    '"Record function id": 0, "Concrete Inputs": ["", "", "1"], "Input type": ["c10::BFloat16", '
    '"c10::BFloat16", "Scalar"], "Input Strides": [[917504, 896, 1], [896, 1], []], '
    '"Input Dims": [[8, 1024, 896], [1024, 896], []], "Ev Idx": 1'
)


def event(category: str, name: str, start: int, duration: int, arguments: str) -> str:
    """Laid out as the profiler does it."""
    row = '"pid": 0, "tid": 7' if category == "kernel" else '"pid": 25286, "tid": 25286'
    return f"""  {{
    "ph": "X", "cat": "{category}", "name": "{name}", {row},
    "ts": {1419247332596 + start}.028, "dur": {duration}.288,
    "args": {{
      {arguments}
    }}
  }},
"""


def events(steps: int, idle_scopes: int) -> Iterator[str]:
    """Each launch lies in two Python functions and an operator, after `idle_scopes` of each that
    launch nothing. As in real traces, the host's events come first."""
    launches = range(steps * LAUNCHES_PER_STEP)
    python = '"Python parent id": 10, "Python id": 11, "Ev Idx": 726'
    for step in range(steps):
        length = 100 * LAUNCHES_PER_STEP
        yield event("user_annotation", f"ProfilerStep#{step}", step * length, length - 1, '"a": 1')
    for launch in launches:
        time = 100 * launch
        for scope in range(idle_scopes):
            name = f"torch/nn/modules/module.py({1900 + scope}): __getattr__"
            yield event("python_function", name, time + 4 * scope, 1, python)
            yield event("cpu_op", "aten::as_strided", time + 4 * scope + 2, 1, SHAPES)
        yield event("python_function", f"model.py({launch % 50}): forward", time + 60, 38, python)
        yield event(
            "python_function", "torch/nn/functional.py(2889): linear", time + 62, 34, python
        )
        yield event("cpu_op", "aten::add", time + 64, 30, SHAPES)
    for launch in launches:
        time, link = 100 * launch + 70, f'"External id": {launch}, "correlation": {launch + 1}'
        shape = (
            '"queued": 0, "device": 0, "context": 1, "stream": 7, "registers per thread": 30, '
            '"shared memory": 0, "blocks per SM": 5.300000, "warps per SM": 21.200001, '
            '"grid": [4, 106, 1], "block": [128, 1, 1], "est. achieved occupancy %": 33'
        )
        yield event("kernel", KERNEL.format(launch % 37), time + 8, 20, f"{link}, {shape}")
        yield event("cuda_runtime", "cudaLaunchKernel", time, 5, f'{link}, "cbid": 211')
        for phase in "sf":
            yield (
                f'  {{\n    "ph": "{phase}", "id": {launch}, "pid": 25286, "tid": 25286, '
                f'"ts": {1419247332596 + time}.028,\n    "cat": "ac2g", "name": "ac2g"\n  }},\n'
            )


class Result(NamedTuple):
    speed: float  # MB of JSON per second of processor time
    memory: float  # MB


def measure(label: str, path: Path, size: int, steps: int) -> Result:
    seconds, memory = [], 0.0
    for _ in range(RUNS):
        command = [sys.argv[1], "report", str(path), "--format", "json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            assert child.stdout
            (process,) = json.load(child.stdout)["processes"]
            usage = os.wait4(child.pid, 0)[2]
        assert process["counts"]["kernels"] == steps * LAUNCHES_PER_STEP
        assert process["loop"]["steps"] == steps and len(process["sites"]) == 50
        seconds.append(usage.ru_utime + usage.ru_stime)
        memory = max(memory, usage.ru_maxrss * 1024 / 1e6)
    result = Result(size / 1e6 / statistics.median(seconds), memory)
    print(
        f"{label:<22}{size / 1e6:6,.0f} MB {steps * LAUNCHES_PER_STEP:8,} kernels "
        f"{statistics.median(seconds):5.2f} s {result.speed:5.0f} MB/s {memory:5.0f} MB resident"
    )
    return result


def write(path: Path, steps: int, idle_scopes: int) -> int:
    with path.open("w") as file:
        file.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        file.writelines(events(steps, idle_scopes))
        file.write('  {"ph": "i", "name": "Record Window End"}\n]}\n')
    return path.stat().st_size


def main() -> bool:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "trace.json")
        size = write(path, STEPS, 5)
        whole = measure("1 GB", path, size, STEPS)
        subprocess.run(["gzip", "-1", path], check=True)
        measure("the same, gzipped", path.with_suffix(".json.gz"), size, STEPS)
        lean = measure("fewer host events", path, write(path, STEPS, 0), STEPS)
        measure("a quarter of the steps", path, write(path, STEPS // 4, 5), STEPS // 4)
    return (
        size >= 10**9
        and whole.speed >= TARGET_MB_PER_S
        and whole.memory <= MOST_MEMORY_GROWTH * lean.memory
    )


sys.exit(0 if main() else 1)
