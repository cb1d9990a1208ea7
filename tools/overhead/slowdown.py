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
NSYS = "Nsight Systems"
SIZE_LAUNCHES = 200_000
Results = dict[str, dict[str, Slowdown]]


@dataclass
class Workload:
    name: str
    title: str
    program: str
    steps: int  # in a turn
    rounds: int  # which come to about five seconds for each contestant


WORKLOADS = [
    Workload("null", "null launch", "native", 1000, 1400),
    Workload("graph", "100-node graph", "native", 48, 1800),
    Workload("torch", "PyTorch step", "torch", 2, 900),
    Workload("taichi", "Taichi step", "taichi", 32, 1000),
    Workload("vulkan", "... on Vulkan", "taichi-vulkan", 4, 400),
    Workload("opengl", "... on OpenGL", "taichi-opengl", 32, 400),
]
AVERAGED = BARE, "host", "auto"  # two copies of a program differ by about 0.01


def preload(mode: str) -> dict[str, str]:
    return {"LD_PRELOAD": LIBRARY, "KPROBE_MODE": mode, "KPROBE_OUTPUT": "."}


def start(
    workload: Workload, arguments: argparse.Namespace, directory: Path
) -> Iterator[Contestant]:
    command = [sys.executable, str(HERE / "framework.py"), workload.program]
    if workload.program == "native":
        command = [str(directory / "native")]
    entries = {
        BARE: {},
        "host": preload("host"),
        "auto": preload("auto"),
        "full": preload("full"),
    }
    if nsys := find_nsys():
        entries[NSYS] = {}
    if workload.program == "torch":
        entries["torch.profiler"] = {"TORCH_PROFILER": "1"}
    copies = dict.fromkeys(AVERAGED, arguments.copies)
    for name, *settings in map(str.split, arguments.also):
        entries[name] = preload("auto") | dict(setting.split("=", 1) for setting in settings)
        copies[name] = arguments.copies
    entered = [name for name in entries if name in copies or not arguments.quick]
    names = [name for name in entered for _ in range(copies.get(name, 1))]
    random.Random(0).shuffle(names)  # the order of starting decides who gets which memory
    for number, name in enumerate(names):
        prefix = [nsys, "profile", "-tcuda", "-snone"] if nsys and name == NSYS else []
        place = directory / f"{workload.name}-{number}"
        yield Contestant(name, prefix + command, entries[name], place)


def recorded_everything(contestant: Contestant) -> bool:
    """A profiler that fell back or dropped records would look fast."""
    contestant.dismiss()
    if contestant.name == NSYS:  # it may hang at the end, and its trace is not needed
        contestant.process.terminate()
        return True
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
    """Each target's figure and limit."""
    for workload in WORKLOADS:
        if (row := results.get(workload.name)) and "-" in workload.program:
            yield f"auto, {workload.title}", row["auto"].mean, 1.05
        elif row:
            yield f"auto less host, {workload.title}", row["auto"].mean - row["host"].mean, 0.03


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
        default=3,
        metavar="N",
        help="how many of the bare, host and auto contestants are averaged",
    )
    parser.add_argument("--quick", action="store_true", help="without full mode or other tools")
    parser.add_argument("--keep", metavar="DIR", help="leave the traces in this new directory")
    arguments = parser.parse_args()
    workloads = [
        workload
        for workload in WORKLOADS
        if workload.name in (arguments.only or [workload.name])
        and (
            workload.program == "native" or importlib.util.find_spec(workload.program.split("-")[0])
        )
    ]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(arguments.keep or name).resolve()
        directory.mkdir(exist_ok=True)
        native = build("native", directory)
        size, met = measure_size(native, directory / "size"), True
        bare, results = {}, {}
        for workload in workloads:
            entrants = list(start(workload, arguments, directory))
            field = list(filter(Contestant.connect, entrants))
            outcome = race(field, workload.name, workload.steps, workload.rounds)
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
