"""Races kprobe's modes against other profilers on a GPU. Exits with 1 if a target is missed."""

import argparse
import importlib.util
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from contest import BARE, Contestant, Slowdown, race
from toolkit import HERE, build, find_kprobe, find_nsys

KPROBE, LIBRARY = find_kprobe()
AGAIN, NSYS, CUPTI = "bare again", "Nsight Systems", "bare CUPTI"
SIZE_LAUNCHES = 200_000
Results = dict[str, dict[str, Slowdown]]


@dataclass
class Workload:
    name: str
    title: str
    program: str
    steps: int  # in a turn
    warm_up: int  # rounds that take auto mode past its second window, if it opens one
    rounds: int
    copies: dict[str, int]  # two copies of a program differ by more than some limits allow


WORKLOADS = [
    Workload("null", "null launch", "native", 504, 44, 150,
             {BARE: 5, "host": 5, "full": 4, CUPTI: 4, "auto": 2}),
    Workload("sync", "launch + sync", "native", 248, 84, 100, {}),
    Workload("graph", "100-node graph", "native", 32, 2, 100, {}),
    Workload("torch", "PyTorch step", "torch", 2, 68, 100,
             {BARE: 7, "auto": 7, AGAIN: 2, "host": 2, NSYS: 2}),
    Workload("taichi", "Taichi step", "taichi", 16, 160, 100, {BARE: 2, "auto": 2}),
]  # fmt: skip


def preload(mode: str) -> dict[str, str]:
    return {"LD_PRELOAD": LIBRARY, "KPROBE_MODE": mode, "KPROBE_OUTPUT": "."}


def start(
    workload: Workload, also: list[str], factor: int, directory: Path
) -> Iterator[Contestant]:
    command = [sys.executable, str(HERE / "framework.py"), workload.program]
    if workload.program == "native":
        command = [str(directory / "native")]
    entries = {
        BARE: {},
        AGAIN: {},
        "host": preload("host"),
        "auto": preload("auto"),
        "auto, regular windows": preload("auto") | {"KPROBE_TIMED_PERCENT": "5"},
        "full": preload("full"),
        CUPTI: {"CUDA_INJECTION64_PATH": str(directory / "bare_cupti")},
    }
    if nsys := find_nsys():
        entries[NSYS] = {}
    if workload.program == "torch":
        entries["torch.profiler"] = {"TORCH_PROFILER": "1"}
    copies = {name: factor * count for name, count in workload.copies.items()}
    for name, *settings in map(str.split, also):
        entries[name] = preload("auto") | dict(setting.split("=", 1) for setting in settings)
        copies[name] = copies.get("auto", 1)
    names = [name for name in entries for _ in range(copies.get(name, 1))]
    random.Random(0).shuffle(names)  # the order of starting decides who gets which memory
    for number, name in enumerate(names):
        prefix = [nsys, "profile", "-tcuda", "-snone"] if nsys and name == NSYS else []
        place = directory / f"{workload.name}-{number}"
        yield Contestant(name, prefix + command, entries[name], place)


def recorded_everything(contestant: Contestant) -> bool:
    """A profiler that fell back or dropped records would look fast."""
    contestant.dismiss()
    good = contestant.ended_well()
    if good and contestant.name in ("auto", "full", "host"):
        command = [KPROBE, "report", "--format", "json", str(contestant.directory)]
        (process,) = json.loads(subprocess.check_output(command))["processes"]
        good = process["complete"] and not process["dropped"] and process["mode"] == contestant.name
    if not good:
        output = (contestant.directory / "output").read_text()[-500:]
        print(f"{contestant.name} did not record the whole run: {output}")
    return good


def measure_size(native: str, directory: Path) -> float:
    """Bytes per null launch in full mode."""
    sizer = Contestant("full", [native], preload("full"), directory)
    if not sizer.connect():
        sys.exit(1)
    sizer.ask("null", SIZE_LAUNCHES)
    sizer.answer()
    if not recorded_everything(sizer):
        sys.exit(1)
    return next(directory.glob("*.kpt")).stat().st_size / SIZE_LAUNCHES


def print_table(bare: dict[str, float], results: Results) -> None:
    titles = [workload.title for workload in WORKLOADS if workload.name in results]
    print(f"{'':22}" + "".join(f"{title:>16}" for title in titles))
    print(f"{BARE:22}" + "".join(f"{time * 1e6:13.1f} µs" for time in bare.values()))
    for name in sorted({name for row in results.values() for name in row} - {BARE}, key=str.lower):
        cells = [row.get(name) for row in results.values()]
        texts = [str(cell or "") for cell in cells]
        print(f"{name:22}" + "".join(f"{text:>16}" for text in texts))


def targets(results: Results) -> Iterator[tuple[str, float, float]]:
    """Each target's figure and limit; not a number if a contestant was missing."""

    def ratio(workload: str, name: str) -> float:
        found = results.get(workload, {}).get(name)
        return found.mean if found else float("nan")

    step, null = ratio("torch", "auto"), ratio("null", "auto")
    yield "auto, PyTorch step", step, 1.05
    yield f"... a tenth of what {NSYS} adds", step, 1 + (ratio("torch", NSYS) - 1) / 10
    yield f"auto, null launch: half of what {NSYS} adds", null, 1 + (ratio("null", NSYS) - 1) / 2
    yield f"auto, graph: {NSYS} + 0.05", ratio("graph", "auto"), ratio("graph", NSYS) + 0.05
    yield "host, null launch", ratio("null", "host"), 1.03
    yield f"full, null launch: {CUPTI} + 0.06", ratio("null", "full"), ratio("null", CUPTI) + 0.06


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[w.name for w in WORKLOADS])
    parser.add_argument(
        "--also",
        action="append",
        default=[],
        metavar="'NAME VARIABLE=VALUE...'",
        help="one more contestant: auto mode with these variables, such as another LD_PRELOAD",
    )
    parser.add_argument(
        "--copies",
        type=int,
        default=1,
        metavar="N",
        help="N times the copies of the contestants that are averaged, for a smaller error",
    )
    parser.add_argument("--keep", metavar="DIR", help="leave the traces in this new directory")
    arguments = parser.parse_args()
    workloads = [
        workload
        for workload in WORKLOADS
        if workload.name in (arguments.only or [workload.name])
        and (workload.program == "native" or importlib.util.find_spec(workload.program))
    ]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(arguments.keep or name).resolve()
        directory.mkdir(exist_ok=True)
        native = build("native", directory)
        build("bare_cupti", directory)
        size, met = measure_size(native, directory / "size"), True
        bare, results = {}, {}
        for workload in workloads:
            entrants = list(start(workload, arguments.also, arguments.copies, directory))
            field = list(filter(Contestant.connect, entrants))
            outcome = race(field, workload.name, workload.steps, workload.warm_up, workload.rounds)
            bare[workload.name], results[workload.name] = outcome
            with ThreadPoolExecutor(len(field)) as pool:
                met &= all(list(pool.map(recorded_everything, field)))
        print_table(bare, results)

    print(f"\n{'':50}{'figure':>8}{'limit':>8}")
    for title, figure, limit in [*targets(results), ("full, bytes per null launch", size, 8)]:
        met &= figure <= limit
        print(f"{title:50}{figure:8.3f}{limit:8.3f}  {'met' if figure <= limit else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
