"""Runs programs on the stand-in driver."""

import sys
import textwrap

import kpt
from support import BUILD, KPROBE, LIBRARY, ROOT, report, run

STANDIN = BUILD / "tests/standin"
PROGRAMS = BUILD / "tests/programs"
SOURCES = ROOT / "tests/programs"
LINKED = PROGRAMS / "linked"  # launches 25 kernels, waits, and prints "done"

# Nanoseconds on the virtual clock, from tests/standin/standin.h.
LAUNCH_COST, CALL_COST, LOAD_COST, LATENCY = 4000, 1000, 50_000, 2000
ATTACH_COST, DETACH_COST = 12_000_000, 3_000_000

ENVIRONMENT = {
    "LD_LIBRARY_PATH": STANDIN,
    "KPROBE_CUPTI": STANDIN / "libcupti.so.13",
    "PYTHONPATH": SOURCES / "site-packages",
    "PYTHONDONTWRITEBYTECODE": 1,
}
TWINS = {**ENVIRONMENT, "KPROBE_PYTHON": sys.executable, "KPROBE_TWINS": SOURCES / "twins"}

# Lets a script wait for the background threads without guessing how long they take.
WAIT_FOR_TRACE = f"""
    import json, os, subprocess, time
    def wait_for_trace(condition):
        while True:
            command = [{str(KPROBE)!r}, "report", "--format", "json", "."]
            text = subprocess.run(command, capture_output=True).stdout
            if text and condition(json.loads(text)["processes"][0]):
                return
            time.sleep(0.05)
    def wait_for_count(key, count):
        wait_for_trace(lambda process: process["counts"][key] == count)
"""


class Recording:
    """A finished run under the preload, which may have left any number of traces."""

    def __init__(self, done, directory):
        self.stdout, self.stderr, self.directory = done.stdout, done.stderr, directory
        self.traces = sorted(directory.glob("*.kpt"))

    def report(self):
        return report(self.directory)

    def records(self):
        (trace,) = self.traces
        return kpt.read(trace)


def record(command, directory, mode="full", faults="", virtual=True, status=0, **env):
    clock = f" {STANDIN}/libvirtual-clock.so" if virtual else ""
    env = {
        **ENVIRONMENT,
        "LD_PRELOAD": f"{LIBRARY}{clock}",
        "KPROBE_MODE": mode,
        "KPROBE_SAMPLING": int(not virtual),  # the sampler sleeps by the real clock
        "STANDIN_FAULTS": faults,
        **env,
    }
    return Recording(run(command, env, status, cwd=directory), directory)


def write_script(directory, body, name="script.py"):
    script = directory / name
    script.write_text("from gpu import *\n" + textwrap.dedent(body), encoding="utf-8")
    return script


def record_script(directory, body, python=sys.executable, **options):
    return record([python, write_script(directory, body)], directory, **options)


def kernel_counts(process):
    return {kernel["name"]: kernel["count"] for kernel in process["kernels"]}


def recorded_calls(process):
    return sum(call["duration"]["count"] for call in process["calls"])
