"""Runs the validation cases on the GPU.

A case is a program with a slow step and its real fix. It warms up, prints "ready" and waits for a
line, so that cases can start up together and yet have the machine to themselves when it counts.
Given "record", it then runs the slow step. Given "race", it times the two in alternating turns.
Either way it answers "measured MEDIAN_STEP_NS GAIN", and it ends with its input.

A host's speed drifts by more than the errors of interest, within a second and from one process to
the next. So five recordings alternate with races by three other processes, all on one core, and
each recording is paired with the races just before and after it. The pair in the middle, by the
ratio of prediction to measurement, stands for the case.
"""

import json
import shutil
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor

import cases
from hardware import command_for
from support import KPROBE

BATCH, RECORDINGS, RACERS = 4, 5, 3


class Contestant:
    def __init__(self, command, stem, role):
        self.traces, self.log = stem, stem.with_suffix(".log")
        prefix = [KPROBE, "run", "-o", stem, "--"] if role == "record" else []
        with self.log.open("w") as errors:
            self.process = subprocess.Popen(
                [*prefix, *command, role],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    def await_ready(self):
        assert "ready\n" in self.process.stdout, self.log.read_text()

    def take_turn(self):
        print(file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().split()
        assert answer[:1] == ["measured"], self.log.read_text()
        return [float(word) for word in answer[1:]]

    def finish(self):
        self.process.communicate("", timeout=120)
        assert self.process.returncode == 0, self.log.read_text()


def take_turns(recorders, racers):
    races = [racers[0].take_turn()]
    for number, recorder in enumerate(recorders, 1):
        recorder.step_ns, _ = recorder.take_turn()
        races.append(racers[number % RACERS].take_turn())
    return races


def sum_up(source, recorders, races, directory):
    pairs, untraced = [], []
    for recorder, before, after in zip(recorders, races, races[1:]):
        trace = max(recorder.traces.iterdir(), key=lambda path: path.stat().st_size)
        step_ns, gain = map(statistics.geometric_mean, zip(before, after))
        outcome = cases.assess(source, trace, gain)
        pairs.append(((outcome.predicted or 0) / gain, trace, step_ns, gain, bool(outcome.faults)))
        # Where a case's step only repeats one launch, kprobe's step is that launch.
        if outcome.loop and outcome.loop["step_ns"] * 5 > recorder.step_ns:
            untraced.append(round(outcome.loop["untraced_step_ns"] / step_ns, 3))
    _, trace, step_ns, gain, _ = statistics.median_low(pairs)
    shutil.copy(trace, directory / f"{source.stem}.kpt")
    return {
        "step_ns": round(step_ns),
        "gain": round(gain, 3),
        "ratios": [round(pair[0], 3) for pair in pairs],
        "untraced_ratios": untraced,
        "misread": sum(pair[-1] for pair in pairs),
        "races": [[round(step_ns), round(gain, 3)] for step_ns, gain in races],
    }


def run_batch(batch, directory):
    started = {
        source: [
            [
                Contestant(command, directory / f"{source.stem}-{role}{i}", role)
                for i in range(count)
            ]
            for role, count in (("record", RECORDINGS), ("race", RACERS))
        ]
        for source, command in batch
    }
    everyone = [contestant for sides in started.values() for side in sides for contestant in side]
    for contestant in everyone:
        contestant.await_ready()
    races = {source: take_turns(*sides) for source, sides in started.items()}
    with ThreadPoolExecutor(len(everyone)) as pool:
        list(pool.map(Contestant.finish, everyone))
    return {
        source.stem: sum_up(source, recorders, races[source], directory)
        for source, (recorders, _) in started.items()
    }


def run_cases(sources, directory):
    """Leaves NAME.kpt for each case in the directory, and returns what measured.json holds."""
    with ThreadPoolExecutor() as pool:
        commands = list(pool.map(lambda path: (path, command_for(path, directory)), sources))
    measured = {}
    for first in range(0, len(commands), BATCH):
        measured |= run_batch(commands[first : first + BATCH], directory)
    (directory / "measured.json").write_text(json.dumps(measured, indent=2) + "\n")
    return measured
