"""The measurements behind tools/benchmark-recorder. Exits with 1 if a target is missed."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET_NS = 100
ROUNDS, TURN = 300, 20_000
LONG_RUN, SAMPLES = 10_000_000, 10
FLAT_BYTES = 1 << 20  # a leak of one byte per launch would be nine times this
THREADS, THREADS_BYTES = 8, 64 << 20
BUILD = Path(sys.argv[1]).resolve()


def environment(traces: str) -> dict[str, str]:
    """With no directory for traces, the program runs bare."""
    recording = {
        "LD_PRELOAD": str(BUILD / "preload/libkprobe.so"),
        "KPROBE_MODE": "host",
        "KPROBE_OUTPUT": traces,
        "KPROBE_QUIET": "1",
    }
    driver = {"LD_LIBRARY_PATH": str(BUILD / "tests/standin")}
    return os.environ | driver | (recording if traces else {})


class Contestant:
    """A resident process that launches when it is its turn. All share one core."""

    def __init__(self, traces: str = "") -> None:
        self.process = subprocess.Popen(
            [BUILD / "tests/programs/turns", str(max(os.sched_getaffinity(0)))],
            env=environment(traces),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def turn(self, launches: int) -> tuple[float, int]:
        """Nanoseconds per launch, and resident bytes afterwards."""
        assert self.process.stdin and self.process.stdout
        print(launches, file=self.process.stdin, flush=True)
        elapsed, resident = map(int, self.process.stdout.readline().split())
        return elapsed / launches, resident

    def finish(self) -> None:
        self.process.communicate()
        if self.process.returncode:
            sys.exit("a contestant failed")


def check_trace(traces: str, launches: int) -> bool:
    """A recorder that drops calls would look fast, so every launch must be in the trace."""
    command = [str(BUILD / "analyzer/kprobe"), "report", "--format", "json", traces]
    (process,) = json.loads(subprocess.check_output(command))["processes"]
    recorded, dropped = process["counts"]["launches"], process["dropped"]
    print(f"  recorded {recorded:,} of {launches:,} launches, {dropped:,} dropped")
    return bool(recorded == launches and not dropped)


def describe(samples: list[float]) -> str:
    low, median, high = statistics.quantiles(samples)
    return f"{median:.1f} ns (quartiles {low:.1f} to {high:.1f})"


def measure_time(traces: str) -> bool:
    contestants = [Contestant(), Contestant(), Contestant(traces)]
    times: list[list[float]] = [[], [], []]
    for number in range(ROUNDS):
        for place in range(3):
            index = (number + place) % 3
            times[index].append(contestants[index].turn(TURN)[0])
    for contestant in contestants:
        contestant.finish()
    noise, added = ([a - b for a, b in zip(other, times[0])] for other in times[1:])
    print(f"Time per launch, over {ROUNDS} rounds of {TURN:,} launches")
    print(f"  bare               {describe(times[0])}")
    print(f"  a second bare adds {describe(noise)}")
    print(f"  host mode adds     {describe(added)}; the target is {TARGET_NS}")
    return check_trace(traces, ROUNDS * TURN) and statistics.median(added) <= TARGET_NS


def measure_memory(traces: str) -> bool:
    contestant = Contestant(traces)
    resident = [contestant.turn(LONG_RUN // SAMPLES)[1] for _ in range(SAMPLES)]
    contestant.finish()
    print(f"Resident MiB after each {LONG_RUN // SAMPLES:,} launches")
    print("  " + " ".join(f"{size / (1 << 20):.1f}" for size in resident))
    return check_trace(traces, LONG_RUN) and max(resident) - resident[0] <= FLAT_BYTES


def measure_threads(traces: str) -> bool:
    command = [f"{BUILD}/tests/programs/threads", "1", str(THREADS), str(LONG_RUN // 2 // THREADS)]
    peak = os.wait4(subprocess.Popen(command, env=environment(traces)).pid, 0)[2].ru_maxrss << 10
    print(f"{THREADS} threads flat out: at most {peak / (1 << 20):.1f} MiB resident")
    return check_trace(traces, LONG_RUN // 2) and peak < THREADS_BYTES


def main() -> int:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else 'unknown CPU'}, {len(os.sched_getaffinity(0))} cores")
    met = True
    for measure in (measure_time, measure_memory, measure_threads):
        with tempfile.TemporaryDirectory() as traces:
            met &= measure(traces)
    print("Targets met" if met else "TARGET MISSED")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
