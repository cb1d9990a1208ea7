"""Trouble with CUPTI or the interpreter. The program goes on, and the report owns up to it."""

import re

import kpt
import pytest
from standin import LINKED, PROGRAMS, STANDIN, record, record_script
from support import LIBRARY, run, warning_kinds

FALLS_BACK, LOSES_RECORDS, HARMLESS = "no-device-times", "lost-device-times", None
FAILURES = [
    ("cuptiGetVersion", FALLS_BACK),
    ("cuptiSubscribe", FALLS_BACK),
    ("cuptiActivityRegisterTimestampCallback", FALLS_BACK),
    ("cuptiSetThreadIdType", FALLS_BACK),
    ("cuptiActivityRegisterCallbacks", FALLS_BACK),
    ("cuptiGetCallbackName", FALLS_BACK),
    ("cuptiEnableCallback", FALLS_BACK),
    ("cuptiActivityEnable", FALLS_BACK),
    ("cuptiSetThreadIdType cuptiUnsubscribe cuptiGetResultString", FALLS_BACK),
    ("cuptiActivityFlushAll", LOSES_RECORDS),
    ("cuptiActivityGetNextRecord", LOSES_RECORDS),
    ("cuptiActivityGetNumDroppedRecords", HARMLESS),
]


@pytest.mark.parametrize(("function", "warning"), FAILURES)
def test_each_cupti_call_failing(tmp_path, function, warning):
    recording = record([LINKED], tmp_path, "auto", function, KPROBE_QUIET=1)
    process = recording.report()
    assert (recording.stdout, process["counts"]["launches"]) == ("done\n", 25)
    assert recording.stderr.count("\n") == bool(warning)
    assert warning in warning_kinds(process) if warning else process["counts"]["kernels"] == 25


@pytest.mark.parametrize("mode", ["auto", "full"])
@pytest.mark.parametrize("release", ["cupti-12.9", "cupti-13.0", "cupti-13.5"])
def test_records_that_kill_programs_stay_off(tmp_path, mode, release):
    """The stand-in crashes if it is asked for records that would kill the program."""
    assert record([LINKED], tmp_path, mode, release).report()["counts"]["kernels"] == 25


def test_failed_switch_leaves_host_calls(tmp_path):
    body = "init(); k = kernel('k')\nfor _ in range(19_000): launch(k)\nsync()"
    faults = "cuptiFinalize cuptiActivityDisable"
    recording = record_script(tmp_path, body, mode="auto", faults=faults)
    process = recording.report()
    assert process["counts"]["launches"] == 19_000
    assert FALLS_BACK in warning_kinds(process)
    assert [switch.level for switch in recording.records().switches] == [kpt.TIMED, kpt.RESTING]


def test_no_other_cupti_function_is_used():
    """Each has a test of its failure, but for the last, which is only passed on."""
    tried = " ".join(function for function, _ in FAILURES)
    tried += " cuptiActivityDisable cuptiFinalize cuptiActivityConfigureUnifiedMemoryCounter"
    tried += " cuptiSubscribe_v2"
    named = re.findall(r"\bcupti[A-Z]\w+", run(["strings", "--data", LIBRARY]).stdout)
    assert set(named) == set(tried.split())


def test_first_profilers_set_up_is_left_alone(tmp_path):
    """The stand-in CUPTI crashes if it is given a second clock."""
    body = """
        import os
        find = ctypes.CDLL("libc.so.6").dlsym  # libc's own, which kprobe does not see
        find.restype = ctypes.c_void_p
        cupti = c_uint64(ctypes.CDLL(os.environ["KPROBE_CUPTI"])._handle)
        register = find(cupti, b"cuptiActivityRegisterTimestampCallback")
        assert ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(register)(register) == 0
        init()
        launch(kernel("k"))
    """
    process = record_script(tmp_path, body, faults="cupti-taken").report()
    assert (process["mode"], process["counts"]["launches"]) == ("host", 1)


def test_records_are_fetched_before_their_context_ends(tmp_path):
    body = """
        import os
        init()
        launch(kernel("k"))
        sync()
        call("cuDevicePrimaryCtxReset_v2", 0)
        os.environ["STANDIN_FAULTS"] = "cuptiActivityFlushAll"
    """
    assert record_script(tmp_path, body).report()["counts"]["kernels"] == 1


def test_cupti_gets_a_buffer_when_memory_is_short(tmp_path):
    preload = f"{LIBRARY} {STANDIN}/liblow-memory.so"
    recording = record([PROGRAMS / "threads", 1, 1, 500], tmp_path, LD_PRELOAD=preload)
    assert recording.report()["counts"]["kernels"] == 500


def test_exit_does_not_hang_with_cupti(tmp_path):
    recording = record([LINKED], tmp_path, faults="cupti-hangs")
    assert recording.stdout == "done\n"
    assert "flush-timeout" in warning_kinds(recording.report())


def test_correlation_ids_that_wrap(tmp_path):
    """The one launch whose id is 0 cannot be joined, and its kernel is kept all the same."""
    counts = record([LINKED], tmp_path, faults="ids-wrap").report()["counts"]
    assert (counts["kernels"], counts["kernels_without_call"]) == (25, 1)


def test_unknown_interpreter_gets_no_python_lines(tmp_path):
    preload = f"{LIBRARY} {PROGRAMS}/libunknown-python.so"
    recording = record([LINKED], tmp_path, LD_PRELOAD=preload)
    assert "Python 3.99.0" in recording.stderr
    assert "no-python-lines" in warning_kinds(recording.report())
