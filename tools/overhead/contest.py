"""Races resident processes in paired turns.

The same launch can cost half as much again from one second to the next, which is more than any
tracer adds. So all contestants stay resident with their main threads on one core, and take turns
of some milliseconds. A contestant's time is the sum of all its turns, so that no pause is hidden.

A contestant connects to a socket, since Nsight Systems takes over the standard streams, and sends
its process id. It answers each line "STEPS PHASE WORKLOAD" with the seconds that a step took.
The phase is 0 or 1, and the second is to run other code than the first.
"""

import math
import os
import random
import socket
import statistics
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

LIMIT_SECONDS = 90
BARE = "bare"


class Contestant:
    """Starts at once. It works in `directory`, where its output and any traces are left."""

    def __init__(
        self, name: str, command: Sequence[str], variables: Mapping[str, str], directory: Path
    ) -> None:
        self.name, self.directory = name, directory
        directory.mkdir()
        self.listener = socket.create_server(str(directory / "socket"), family=socket.AF_UNIX)
        with open(directory / "output", "w") as output:
            self.process = subprocess.Popen(
                [*command, str(directory / "socket")],
                env={**os.environ, "PYTHONHASHSEED": "0", **variables},
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def connect(self) -> bool:
        """Returns False, after saying why, if it never became ready."""
        self.listener.settimeout(1)
        for _ in range(LIMIT_SECONDS):
            if self.process.poll() is not None:
                break
            try:
                self.connection = self.listener.accept()[0]
            except TimeoutError:
                continue
            self.connection.settimeout(LIMIT_SECONDS)
            self.answers = self.connection.makefile()
            self.pid = int(self.answers.readline())
            return True
        self.process.kill()
        print(f"{self.name} did not start: {(self.directory / 'output').read_text()[-500:]}")
        return False

    def ask(self, workload: str, steps: int, phase: int = 0) -> None:
        self.connection.sendall(f"{steps} {phase} {workload}\n".encode())

    def answer(self) -> float:
        return float(self.answers.readline())

    def dismiss(self) -> None:
        os.sched_setaffinity(self.pid, os.sched_getaffinity(0))
        self.connection.shutdown(socket.SHUT_RDWR)

    def ended_well(self, seconds: float = LIMIT_SECONDS) -> bool:
        """Waits for one that was dismissed. If it hangs, says so and kills it."""
        try:
            return self.process.wait(seconds) == 0
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            print(f"{self.name} did not end within {seconds} s")
            return False


@dataclass
class Slowdown:
    mean: float
    error: Optional[float]  # standard, from the spread among this name's copies and the bare ones

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + ("" if self.error is None else f" ±{self.error:.3f}").ljust(7)


def take_turns(
    contestants: Sequence[Contestant], workload: str, steps: int, rounds: int
) -> dict[Contestant, list[float]]:
    core = {max(os.sched_getaffinity(0))}
    times: dict[Contestant, list[float]] = {contestant: [] for contestant in contestants}
    for contestant in contestants:
        os.sched_setaffinity(contestant.pid, core)
    order = random.Random(0)
    for number in range(rounds):
        for contestant in order.sample(contestants, len(contestants)):
            contestant.ask(workload, steps, 2 * number // rounds)
            times[contestant].append(contestant.answer())
    return times


def race(
    contestants: Sequence[Contestant], workload: str, steps: int, rounds: int
) -> tuple[float, dict[str, Slowdown]]:
    """The bare step's seconds, and each name's slowdown. Copies with one name are averaged."""
    copies: dict[str, list[float]] = {}
    for contestant, turns in take_turns(contestants, workload, steps, rounds).items():
        copies.setdefault(contestant.name, []).append(statistics.fmean(turns))

    bare = statistics.fmean(copies[BARE])

    def slowdown(means: list[float]) -> Slowdown:
        sides = means, copies[BARE]
        if min(map(len, sides)) < 2:
            return Slowdown(statistics.fmean(means) / bare, None)
        variance = sum(statistics.variance(side) / len(side) for side in sides)
        return Slowdown(statistics.fmean(means) / bare, math.sqrt(variance) / bare)

    return bare, {name: slowdown(means) for name, means in copies.items()}
