"""What the scenario and GPU suites share: where kprobe is, and how to record and read a report."""

import json
import os
import re
import resource
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KPROBE_TEST_BUILD", ROOT / "build"))
# KPROBE_TEST_PREFIX names an unpacked tarball, for a host that cannot build kprobe.
PREFIX = os.environ.get("KPROBE_TEST_PREFIX")
KPROBE = Path(PREFIX, "bin/kprobe") if PREFIX else BUILD / "analyzer/kprobe"
LIBRARY = Path(PREFIX, "lib/libkprobe.so") if PREFIX else BUILD / "preload/libkprobe.so"
# For a Python that is to import the module.
MODULE = {"PYTHONPATH": ROOT / "python", "PATH": f"{KPROBE.parent}:{os.environ['PATH']}"}
RECORDINGS = ROOT / "tests/recordings"


def run(command, env=None, status=0, **options):
    """Runs a command with `env` added to the environment, and checks its exit status."""
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        timeout=300,
        **options,
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def kprobe(*arguments, **options):
    return run([KPROBE, *arguments], **options)


def cap_resources():
    """For `preexec_fn`. AddressSanitizer's shadow memory would not fit."""
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if b"libasan" not in KPROBE.read_bytes():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))


def complaint(*arguments, **options):
    """The one line with which kprobe refuses."""
    done = kprobe(*arguments, status=2, **options)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


def as_json(command, *arguments, **options):
    return json.loads(kprobe(command, "--format", "json", *arguments, **options).stdout)


def reports(*arguments):
    return as_json("report", *arguments)["processes"]


def report(trace, *arguments):
    """The JSON report's entry for the one process in a trace or directory."""
    (process,) = reports(trace, *arguments)
    return process


def check_stalls(process):
    """A stall takes no more of a step than the split of `program` has in its state."""
    for finding in process["findings"]:
        said = re.search(r" for ([\d.]+) (µs|ms|s) per step", finding["summary"])
        if said:
            ns = float(said[1]) * {"µs": 1e3, "ms": 1e6, "s": 1e9}[said[2]]
            split = sum(row["ns"] for row in process["program"] if row["state"] == finding["state"])
            assert ns <= 1.01 * split / process["window_steps"], finding["summary"]


def check_ledger(process):
    """`probe` is what the path leaves over, so the rest must hold all that one device did."""
    ledger = process["ledger_ns"]
    accounted = sum(ledger.values()) - ledger["probe"]
    assert min(ledger.values()) >= 0 and accounted > 0
    assert sum(row["ns"] for row in process["program"]) == ledger["program"]
    check_stalls(process)
    if process["window_busy_ns"] is not None:
        assert ledger["kernel"] <= process["window_busy_ns"]
        assert all(device["window_busy_ns"] <= accounted for device in process["devices"])


def warning_kinds(process):
    return [warning["kind"] for warning in process["warnings"]]


def line_of(source, text):
    (number,) = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def check_annotated_lines(process, source):
    """Checks the counts that a program's comments promise, such as `# reads=30 writes=0`."""
    sites = {
        site["line"]: site
        for site in process["sites"]
        if Path(site["file"] or "").name == source.name
    }
    keys = {"reads": "scalar_reads", "writes": "scalar_writes"}
    expected, found = {}, {}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        comment = re.search(r"(?:#|//)((?: \w+=\d+)+)$", line)
        for name, count in re.findall(r"(\w+)=(\d+)", comment[1]) if comment else ():
            expected[number, name] = int(count)
            found[number, name] = sites[number][keys.get(name, name)] if number in sites else None
    assert expected, f"{source} promises nothing"
    assert found == expected, {key: found[key] for key in found if found[key] != expected[key]}
