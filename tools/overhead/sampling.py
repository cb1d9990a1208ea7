"""Measures what sampling adds to the PyTorch step on a GPU. Exits with 1 if that is too much.

Two copies of one program differ by more than sampling costs. So one process races against itself,
and its sampler's thread is held still for every other turn.
"""

import ctypes
import os
import statistics
import sys
import tempfile
from pathlib import Path

from contest import Contestant
from toolkit import HERE, find_kprobe

LIMIT, ROUNDS, STEPS = 0.01, 60, 40
DETACH, SEIZE, INTERRUPT = 17, 0x4206, 0x4207  # ptrace's requests
ANY_THREAD = 0x40000000  # for waitpid


def ptrace(request: int, thread: int) -> None:
    if ctypes.CDLL(None, use_errno=True).ptrace(request, thread, None, None) != 0:
        sys.exit(f"cannot hold the sampler: {os.strerror(ctypes.get_errno())}")


def take_turn(contestant: Contestant, held: int) -> float:
    if held:
        ptrace(SEIZE, held)
        ptrace(INTERRUPT, held)
        os.waitpid(held, ANY_THREAD)
    contestant.ask("torch", STEPS)
    seconds = contestant.answer()
    if held:
        ptrace(DETACH, held)
    return seconds


def main() -> int:
    command = [sys.executable, str(HERE / "framework.py"), "torch"]
    variables = {"LD_PRELOAD": find_kprobe()[1], "KPROBE_MODE": "host", "KPROBE_OUTPUT": "."}
    with tempfile.TemporaryDirectory() as name:
        contestant = Contestant("host", command, variables, Path(name, "host"))
        if not contestant.connect():
            return 1
        threads = Path(f"/proc/{contestant.pid}/task").iterdir()
        (sampler,) = [int(t.name) for t in threads if (t / "comm").read_text() == "kprobe-sample\n"]
        os.sched_setaffinity(contestant.pid, {max(os.sched_getaffinity(0))})
        ratios = [take_turn(contestant, 0) / take_turn(contestant, sampler) for _ in range(ROUNDS)]
        contestant.dismiss()
        contestant.ended_well()
    added, error = statistics.fmean(ratios) - 1, statistics.stdev(ratios) / ROUNDS**0.5
    print(f"Sampling adds {added:.4f} ±{error:.4f}; the limit is {LIMIT}")
    return 0 if added <= LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
