"""Runs the validation cases on the GPU.

A case is a program with a slow step and its real fix. Given "record" it runs the slow one; given
"race" it times the two in alternating turns and prints "measured STEP_NS GAIN". Either way it
first warms up, prints "ready" and waits for a line, so that cases can start up together and yet
have the machine to themselves when it counts.

A host's speed drifts by more than the errors of interest. So each case is recorded and raced
several times, back to back on one core, and the middle one of each is kept.
"""

import json
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor

from hardware import command_for
from support import KPROBE, report

BATCH, COPIES = 4, 3


def start(command, stem, recorded):
    prefix = [KPROBE, "run", "-o", stem, "--"] if recorded else []
    with open(f"{stem}.log", "w") as errors:
        return stem, subprocess.Popen(
            [*prefix, *command, "record" if recorded else "race"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )


def finish(stem, process):
    output, _ = process.communicate("\n", timeout=120)
    assert process.returncode == 0, stem.with_suffix(".log").read_text()
    return output


def measure_case(name, copies, directory):
    races, recordings = [], []
    for (stem, recorder), racer in copies:
        finish(stem, recorder)
        races.append([float(word) for word in finish(*racer).split("measured")[1].split()])
        (trace,) = stem.iterdir()
        process = report(trace)
        recordings.append((process["window_ns"] / process["window_steps"], trace))
    statistics.median_low(recordings)[1].rename(directory / f"{name}.kpt")
    step_ns, gain = map(statistics.median, zip(*races))
    return {"step_ns": round(step_ns), "gain": round(gain, 3)}


def run_batch(batch, directory):
    started = {
        name: [
            [start(command, directory / f"{name}-{copy}-{side}", side == 0) for side in (0, 1)]
            for copy in range(COPIES)
        ]
        for name, command in batch
    }
    for copies in started.values():
        for stem, process in sum(copies, []):
            assert "ready\n" in process.stdout, stem.with_suffix(".log").read_text()
    return {name: measure_case(name, copies, directory) for name, copies in started.items()}


def run_cases(sources, directory):
    """Leaves NAME.kpt for each case in the directory. Returns each one's measured step and gain."""
    with ThreadPoolExecutor() as pool:
        cases = list(pool.map(lambda path: (path.stem, command_for(path, directory)), sources))
    measured = {}
    for first in range(0, len(cases), BATCH):
        measured |= run_batch(cases[first : first + BATCH], directory)
    (directory / "measured.json").write_text(json.dumps(measured, indent=2) + "\n")
    return measured
