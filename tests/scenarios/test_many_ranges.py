"""Ranges that each have a name of their own, as a framework's annotations do."""

import functools
import re
import sys

import pytest
from standin import PROGRAMS, kernel_counts, record
from support import KPROBE, complaint, kprobe, report, run

STEPS = 100_000
NAME_BYTES = 55e6  # of all of their ranges
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def record_steps(directory, steps, numbers=10**9):
    (trace,) = record([PROGRAMS / "numbered-ranges", steps, numbers], directory).traces
    return trace


def peak_memory(trace):
    return int(run([sys.executable, "-c", PEAK, KPROBE, "report", trace]).stdout)


@functools.cache
def record_once(directory):
    directory.mkdir()
    return record_steps(directory, STEPS)


@pytest.fixture
def trace(tmp_path_factory):
    """A fixture with a wider scope would run before those that set the environment."""
    return record_once(tmp_path_factory.getbasetemp() / "numbered-ranges")


@pytest.mark.skipif(b"libasan" in KPROBE.read_bytes(), reason="needs glibc's own heap")
def test_report_does_not_hold_the_names(tmp_path, trace):
    assert peak_memory(trace) - peak_memory(record_steps(tmp_path, STEPS, 1)) < NAME_BYTES


def test_strings_that_follow_the_names_are_found(trace):
    assert kernel_counts(report(trace)) == {"work": 4 * STEPS, "last": 1}


def test_every_range_of_the_chosen_name_counts(trace):
    process = report(trace, "--range", "late")
    assert process["abridged"] and process["loop"]["steps"] == STEPS // 2


def test_one_range_is_found_by_its_own_name(trace):
    name = f"step, seq = {STEPS // 3}, sizes = {'[]':>70}"
    assert report(trace, "--range", name)["window_ns"] == pytest.approx(1e6, rel=0.2)


def test_unknown_name_gets_examples(trace):
    line = complaint("report", trace, "--range", "absent")
    assert line.count("seq = ") == 10 and line.endswith(" and more")


@pytest.mark.parametrize("steps", [5000, 30_000, STEPS])
def test_step_that_is_shown_has_its_ranges(tmp_path, trace, steps):
    """Held whole from the first reading, held whole after the second, and abridged."""
    path = trace if steps == STEPS else record_steps(tmp_path, steps)
    page = kprobe("report", path, "--range", "late", "--format", "html").stdout
    numbers = {int(number) for number in re.findall(r"op, seq = (\d+)", page)}
    assert len(numbers) == 4 and min(numbers) >= 2 * steps
