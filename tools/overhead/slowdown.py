"""Races kprobe's modes against other profilers on a GPU. Exits with 1 if a target is missed."""

import argparse
import importlib.util
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from contest import BARE, LIMIT_SECONDS, Contestant, Slowdown, race
from toolkit import HERE, build, find_kprobe, find_nsys

KPROBE, LIBRARY = find_kprobe()
NSYS, CUPTI = "Nsight Systems", "bare CUPTI"
SIZE_LAUNCHES = 200_000
Results = dict[str, dict[str, Slowdown]]


@dataclass
class Workload:
    name: str
    title: str
    program: str
    steps: int  # in a turn
    rounds: int  # with `steps`, a whole number of auto mode's cycles where they matter
    warm_up: int = 1  # steps that take auto mode past its first two windows


WORKLOADS = [
    Workload("null", "null launch", "native", 504, 240, 21_000),
    Workload("sync", "launch + sync", "native", 248, 160),
    Workload("graph", "100-node graph", "native", 32, 100, 16),
    Workload("torch", "PyTorch step", "torch", 2, 120, 200),
    Workload("taichi", "Taichi step", "taichi", 16, 160, 3000),
]


def preload(mode: str) -> dict[str, str]:
    return {"LD_PRELOAD": LIBRARY, "KPROBE_MODE": mode, "KPROBE_OUTPUT": "."}


def start(program: str, also: list[str], directory: Path) -> Iterator[Contestant]:
    command = [sys.executable, str(HERE / "framework.py"), program]
    if program == "native":
        command = [str(directory / program)]
    floor = {"CUDA_INJECTION64_PATH": str(directory / "bare_cupti")}
    # Two copies of one PyTorch program differ by about as much as auto mode adds.
    copies = 3 if program == "torch" else 1
    first_window = preload("auto") | {"KPROBE_TIMED_PERCENT": "0"}
    entries = [(BARE, {}), ("auto", preload("auto"))] * copies
    entries += [("bare again", {}), ("auto, first window", first_window)] * min(copies, 2)
    entries += [("host", preload("host")), ("full", preload("full"))]
    entries += [(CUPTI, floor), (NSYS, {})]
    if program == "torch":
        entries.append(("torch.profiler", {"TORCH_PROFILER": "1"}))
    for name, *settings in map(str.split, also):
        entries.append((name, preload("auto") | dict(s.split("=", 1) for s in settings)))
    nsys = find_nsys()
    for number, (name, variables) in enumerate(entries):
        place = directory / f"{program}-{number}"
        if name != NSYS:
            yield Contestant(name, command, variables, place)
        elif nsys:
            yield Contestant(name, [nsys, "profile", "-tcuda", "-snone", *command], {}, place)


def recorded_everything(contestant: Contestant) -> bool:
    """A profiler that fell back or dropped records would look fast."""
    contestant.process.wait(LIMIT_SECONDS)
    good = contestant.process.returncode == 0
    if good and contestant.name in ("auto", "full", "host"):
        command = [KPROBE, "report", "--format", "json", str(contestant.directory)]
        (process,) = json.loads(subprocess.check_output(command))["processes"]
        good = process["complete"] and not process["dropped"] and process["mode"] == contestant.name
    if not good:
        output = (contestant.directory / "output").read_text()[-500:]
        print(f"{contestant.name} did not record the whole run: {output}")
    return good


def print_table(bare: dict[str, float], results: Results) -> None:
    titles = [workload.title for workload in WORKLOADS if workload.name in results]
    print(f"{'mean (median)':20}" + "".join(f"{title:>16}" for title in titles))
    print(f"{BARE:20}" + "".join(f"{time * 1e6:13.1f} µs" for time in bare.values()))
    for name in dict.fromkeys(name for row in results.values() for name in row if name != BARE):
        cells = [row.get(name) for row in results.values()]
        texts = [f"{cell.mean:.3f} ({cell.median:.3f})" if cell else "" for cell in cells]
        print(f"{name:20}" + "".join(f"{text:>16}" for text in texts))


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
        programs = dict.fromkeys(workload.program for workload in workloads)
        started = {program: list(start(program, arguments.also, directory)) for program in programs}
        sizer = Contestant("full", [native], preload("full"), directory / "size")
        ready = {key: list(filter(Contestant.connect, field)) for key, field in started.items()}
        if not sizer.connect():
            return 1
        sizer.ask("null", SIZE_LAUNCHES)
        sizer.answer()

        bare, results = {}, {}
        for workload in workloads:
            field = ready[workload.program]
            for contestant in field:
                contestant.ask(workload.name, workload.warm_up)
                contestant.answer()
            outcome = race(field, workload.name, workload.steps, workload.rounds)
            bare[workload.name], results[workload.name] = outcome
        print_table(bare, results)
        sys.stdout.flush()

        everyone = [sizer, *(contestant for field in ready.values() for contestant in field)]
        for contestant in everyone:
            contestant.dismiss()
        with ThreadPoolExecutor() as pool:
            met = all(list(pool.map(recorded_everything, everyone)))
        size = next(sizer.directory.glob("*.kpt")).stat().st_size / SIZE_LAUNCHES

    print(f"\n{'':50}{'figure':>8}{'limit':>8}")
    for title, figure, limit in [*targets(results), ("full, bytes per null launch", size, 8)]:
        met &= figure <= limit
        print(f"{title:50}{figure:8.3f}{limit:8.3f}  {'met' if figure <= limit else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
