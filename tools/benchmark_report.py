"""usage: benchmark_report.py KPROBE GENERATE_TRACE [PROGRAM...]

Times `kprobe report` and `check` on two cores, and exits with 1 if either misses a target. With a
PROGRAM, which needs a GPU and `nsys` on the PATH, it also races `nsys stats` on that program's run.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

RUNS = 3
MIB = 1024


class Cost(NamedTuple):
    seconds: float
    mib: float


def run(*command: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True)


def measure(label: str, *command: object, runs: int = RUNS) -> Cost:
    """The median time and the largest resident size. GNU time is small enough not to mask it."""
    times, sizes = [], []
    for _ in range(runs):
        start = time.perf_counter()
        sizes.append(int(run("time", "-f", "%M", *command).stderr.split()[-1]))
        times.append(time.perf_counter() - start)
    cost = Cost(statistics.median(times), max(sizes) / MIB)
    print(f"{label:<52} {cost.seconds:7.3f} s {cost.mib:7.1f} MiB", flush=True)
    return cost


def check(claim: str, figure: float, limit: float) -> bool:
    print(f"  {'met' if figure <= limit else 'MISSED'}: {claim}: {figure:.3g}, at most {limit:g}")
    return figure <= limit


def measure_generated(kprobe: str, generator: str, label: str, *settings: str) -> Cost:
    with tempfile.TemporaryDirectory() as directory:
        run(generator, directory, *settings)
        command = ("check", "--max", "launches=200") if "check" in label else ("report",)
        return measure(label, kprobe, *command, directory)


def check_long_traces(kprobe: str, generator: str) -> bool:
    met = True
    for kind, settings in (
        ("full", ()),
        ("auto, regular windows", ("windows=1",)),
        ("auto, one window", ("windows=1", "settled=100001", "first_window=50000")),
        ("full, 2 threads, 2 devices", ("threads=2", "devices=2")),
        ("full, irregular", ("irregular=1",)),
        ("full, irregular, check", ("irregular=1",)),
    ):
        short, long = (
            measure_generated(
                kprobe, generator, f"{steps * 100:,} launches, {kind}", f"steps={steps}", *settings
            )
            for steps in (10_000, 100_000)
        )
        met &= check("seconds", long.seconds, 5)
        met &= check("MiB", long.mib, 380)
        met &= check("time for ten times the launches", long.seconds / short.seconds, 12)
    return met


def check_many_ranks(kprobe: str, generator: str) -> bool:
    few, many = (
        measure_generated(
            kprobe, generator, f"{ranks:,} ranks of 2,000 launches", "steps=20", f"ranks={ranks}"
        )
        for ranks in (16, 1024)
    )
    return check("MiB more for 1,008 more ranks", many.mib - few.mib, 2)


def race_nsys(kprobe: str, program: list[str], cores: set[int]) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        two = os.sched_getaffinity(0)
        os.sched_setaffinity(0, cores)
        run("nsys", "profile", "-tcuda", "-snone", "-o", Path(directory, "run"), *program)
        for mode in ("auto", "full"):
            run(kprobe, "run", "--mode", mode, "-o", Path(directory, mode), "--", *program)
        os.sched_setaffinity(0, two)

        reports = ("-r", "cuda_gpu_kern_sum,cuda_api_sum", "--force-export=true")
        theirs = measure(
            "nsys stats", "nsys", "stats", *reports, Path(directory, "run.nsys-rep"), runs=1
        )
        met = True
        for mode in ("auto", "full"):
            traces = Path(directory, mode)
            processes = json.loads(run(kprobe, "report", traces, "--format=json").stdout)
            launches = sum(process["counts"]["launches"] for process in processes["processes"])
            ours = measure(f"{launches:,} real launches, {mode}", kprobe, "report", traces)
            met &= check("share of nsys stats' time", ours.seconds / theirs.seconds, 1 / 20)
    return met


def main(kprobe: str, generator: str, *program: str) -> int:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[-2:])
    met = check_long_traces(kprobe, generator) & check_many_ranks(kprobe, generator)
    if program:
        met &= race_nsys(kprobe, list(program), cores)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) >= 3 else __doc__)
