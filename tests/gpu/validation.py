"""Runs the validation cases on the GPU.

A case is a program with a slow step and its real fix. Given "record" it runs the slow one; given
"race" it times the two in alternating turns and prints "measured STEP_NS GAIN". Either way it
first warms up, prints "ready" and waits for a line, so that cases can start up together and yet
have the machine to themselves when it counts.
"""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from hardware import command_for
from support import KPROBE

BATCH = 8


def start(command, log):
    with open(log, "w") as errors:
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
        )


def run_batch(sources, commands, directory):
    started = []
    for source, command in zip(sources, commands):
        traces = directory / f"{source.stem}.traces"
        for form, prefix in (("record", [KPROBE, "run", "-o", traces, "--"]), ("race", [])):
            log = directory / f"{source.stem}.{form}.log"
            started.append((source.stem, form, log, start([*prefix, *command, form], log)))
    for _, _, log, process in started:
        assert "ready\n" in process.stdout, log.read_text()

    measured = {}
    for name, form, log, process in started:
        output, _ = process.communicate("\n", timeout=120)
        assert process.returncode == 0, log.read_text()
        if form == "race":
            step_ns, gain = map(float, output.split("measured")[1].split())
            measured[name] = {"step_ns": round(step_ns), "gain": round(gain, 3)}
        else:
            (trace,) = (directory / f"{name}.traces").iterdir()
            trace.rename(directory / f"{name}.kpt")
    return measured


def run_cases(sources, directory):
    """Leaves NAME.kpt for each case in the directory, and what was measured in measured.json."""
    with ThreadPoolExecutor() as pool:
        commands = list(pool.map(lambda source: command_for(source, directory), sources))
    measured = {}
    for first in range(0, len(sources), BATCH):
        batch = slice(first, first + BATCH)
        measured |= run_batch(sources[batch], commands[batch], directory)
    (directory / "measured.json").write_text(json.dumps(measured, indent=2) + "\n")
