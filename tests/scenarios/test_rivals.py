"""The program starts a profiler of its own, which gets CUPTI."""

import re

import kpt
import pytest
from standin import PROGRAMS, record, record_script
from support import warning_kinds
from windowed import repeat

PLUGIN = PROGRAMS / "libsecond-profiler.so"


def check_handed_over(recording, timed):
    process, trace = recording.report(), recording.records()
    (message,) = [w["message"] for w in process["warnings"] if w["kind"] == "second-profiler"]
    handed_over = trace.switches[-1]
    seconds = (handed_over.start + handed_over.duration - trace.switches[0].start) / 1e9
    assert re.match(f"no device times from {seconds:.2f} s after the program's start", message)
    assert handed_over.level == kpt.RESTING and len(trace.operations) == timed
    assert "untimed-launches" not in warning_kinds(process)
    return process


@pytest.mark.parametrize("subscribes", [{"SUBSCRIBE": 1}, {}], ids=["subscribes", "registers"])
@pytest.mark.parametrize("flags", ["os.RTLD_LOCAL", "os.RTLD_GLOBAL"])
@pytest.mark.parametrize(
    ("before", "faults"), [(100, ""), (12_000, ""), (100, "two-devices"), (12_000, "two-devices")]
)
def test_both_get_all_that_they_can(tmp_path, before, faults, flags, subscribes):
    body = f"import os\n{repeat(before)}\nctypes.CDLL('{PLUGIN}', {flags}).main()\n{repeat(30_000)}"
    recording = record_script(tmp_path, body, mode="auto", faults=faults, **subscribes)
    assert recording.stdout == "25\n"
    process = check_handed_over(recording, min(before, 10_000))
    assert process["counts"]["launches"] == before + 25 + 30_000
    assert process["gpu"]["estimated"] and process["gpu"]["kernel_ns"] == (before + 30_000) * 1000


def test_profiler_that_is_bound_past_the_shim(tmp_path):
    body = f"import os\n{repeat(12_000)}\nctypes.CDLL('{PLUGIN}', os.RTLD_DEEPBIND).main()"
    recording = record_script(tmp_path, body, mode="auto")
    assert recording.stdout == "25\n"
    check_handed_over(recording, 10_000)


@pytest.mark.parametrize("mode", ["auto", "full", "host"])
def test_profiler_that_is_linked_in(tmp_path, mode):
    recording = record([PROGRAMS / "second-profiler"], tmp_path, mode, SUBSCRIBE=1)
    assert recording.stdout == "25\n"
    assert ("second-profiler" in warning_kinds(recording.report())) == (mode != "host")


LOOK_UP = """
import os
clock = ctypes.CDLL(os.environ["KPROBE_CUPTI"]).cuptiActivityRegisterTimestampCallback
"""


def test_looking_a_function_up_is_not_asking_but_calling_it_is(tmp_path):
    """The stand-in CUPTI crashes if it gets a second clock while it is attached."""
    body = f"{LOOK_UP}{repeat(70)}\nlaunch(kernel('slow', 10**9))\nassert clock(clock) == 0"
    check_handed_over(record_script(tmp_path, body, mode="auto"), 71)


def test_profiler_that_came_first_without_subscribing_keeps_cupti(tmp_path):
    recording = record_script(tmp_path, f"{LOOK_UP}assert clock(clock) == 0\n{repeat(70)}")
    assert "another profiler" in recording.stderr and recording.report()["mode"] == "host"


def test_program_without_cupti_does_not_find_ours(tmp_path):
    body = "print(hasattr(ctypes.CDLL(None), 'cuptiSubscribe'))"
    assert record_script(tmp_path, body).stdout == "False\n"
