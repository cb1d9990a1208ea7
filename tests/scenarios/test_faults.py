"""Whatever fails, the program's output and status stay its own, and the report owns up to it."""

import kpt
import pytest
from standin import PROGRAMS, STANDIN, WAIT_FOR_TRACE, record, record_script
from support import LIBRARY, warning_kinds

BAD_DISK = {"LD_PRELOAD": f"{STANDIN}/libbad-disk.so {LIBRARY}"}
FALLS_BACK, LOSES_RECORDS, HARMLESS = "no-device-times", "lost-device-times", None


def recorded_calls(process):
    return sum(call["duration"]["count"] for call in process["calls"])


@pytest.mark.parametrize(
    ("function", "warning"),
    [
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
    ],
)
def test_each_cupti_call_failing(tmp_path, function, warning):
    recording = record([PROGRAMS / "linked"], tmp_path, "auto", function, KPROBE_QUIET=1)
    process = recording.report()
    assert (recording.stdout, process["counts"]["launches"]) == ("done\n", 25)
    assert recording.stderr.count("\n") == bool(warning)
    assert warning in warning_kinds(process) if warning else process["counts"]["kernels"] == 25


def test_failed_switch_leaves_host_calls(tmp_path):
    body = "init(); k = kernel('k')\nfor _ in range(19_000): launch(k)\nsync()"
    recording = record_script(tmp_path, body, mode="auto", faults="cuptiActivityDisable")
    process = recording.report()
    assert process["counts"]["launches"] == 19_000
    assert FALLS_BACK in warning_kinds(process)
    assert [switch.level for switch in recording.records().switches] == [kpt.TIMED, kpt.CALLS]


@pytest.mark.parametrize(("mode", "answers"), [("auto", "39\n39\n"), ("host", "0\n39\n")])
def test_second_profiler_is_pointed_to_host_mode(tmp_path, mode, answers):
    recording = record([PROGRAMS / "second-profiler"], tmp_path, mode)
    assert recording.stdout == answers
    assert recording.stderr.count("KPROBE_MODE=host") == (mode == "auto")
    assert ("second-profiler" in warning_kinds(recording.report())) == (mode == "auto")


def test_cupti_gets_a_buffer_when_memory_is_short(tmp_path):
    preload = f"{LIBRARY} {STANDIN}/liblow-memory.so"
    recording = record([PROGRAMS / "threads", 1, 1, 500], tmp_path, LD_PRELOAD=preload)
    assert recording.report()["counts"]["kernels"] == 500


def test_exit_does_not_hang_with_cupti(tmp_path):
    recording = record([PROGRAMS / "linked"], tmp_path, faults="cupti-hangs")
    assert recording.stdout == "done\n"
    assert "flush-timeout" in warning_kinds(recording.report())


def test_correlation_ids_that_wrap(tmp_path):
    """The one launch whose id is 0 cannot be joined, and its kernel is kept all the same."""
    counts = record([PROGRAMS / "linked"], tmp_path, faults="ids-wrap").report()["counts"]
    assert (counts["kernels"], counts["kernels_without_call"]) == (25, 1)


def test_crash_handler_that_calls_exit(tmp_path):
    body = """
        libc = ctypes.CDLL(None)
        libc.signal(11, libc.exit)
        init()
        launch(kernel("k"))
        sync()
        status("cuLaunch", 8)  # crashes inside the driver, and so inside the shim
    """
    assert record_script(tmp_path, body, status=11).report()["counts"]["kernels"] == 1


def test_unknown_interpreter_gets_no_python_lines(tmp_path):
    preload = f"{LIBRARY} {PROGRAMS}/libunknown-python.so"
    recording = record([PROGRAMS / "linked"], tmp_path, LD_PRELOAD=preload)
    assert "Python 3.99.0" in recording.stderr
    assert "no-python-lines" in warning_kinds(recording.report())


def test_full_disk_keeps_what_fitted(tmp_path):
    command = [PROGRAMS / "stress", 200_000, 0]
    recording = record(command, tmp_path, "host", STANDIN_DISK_BYTES=1_500_000, **BAD_DISK)
    (line,) = recording.stderr.splitlines()
    assert (recording.stdout, "No space left" in line) == ("done\n", True)
    process = recording.report()
    assert "incomplete" in warning_kinds(process)
    assert 0 < recorded_calls(process) < 200_000


def test_stalled_disk_never_holds_the_program_up(tmp_path):
    process = record([PROGRAMS / "stress", 800_000, 0], tmp_path, "host", **BAD_DISK).report()
    assert process["complete"] and process["dropped"]
    assert 800_001 - recorded_calls(process) <= process["dropped"] < 400_000


def test_vanished_directory(tmp_path):
    body = """
    import shutil
    os.chdir("traces")
    init()
    wait_for_count("launches", 0)
    shutil.rmtree("../traces")
    launch(kernel("k"))
    print("done")
    """
    (tmp_path / "traces").mkdir()
    recording = record_script(tmp_path, WAIT_FOR_TRACE + body, KPROBE_OUTPUT="traces")
    (line,) = recording.stderr.splitlines()
    assert (recording.stdout, "cannot write" in line) == ("done\n", True)


def test_existing_file_is_never_overwritten(tmp_path):
    script = 'echo first >kprobe-linked-$$.kpt; ln -s absent kprobe-linked-$$-2.kpt; exec "$0"'
    recording = record(["sh", "-c", script, PROGRAMS / "linked"], tmp_path)
    _, third, first = recording.traces
    assert (first.read_text(), (tmp_path / "absent").exists()) == ("first\n", False)
    assert len(kpt.read(third).operations) == 25


def test_fork_under_thread_load(tmp_path):
    recording = record([PROGRAMS / "stress", 200_000, 100], tmp_path, "auto", virtual=False)
    process = recording.report()
    assert (recording.stdout, recording.stderr.count("\n")) == ("done\n", 1)
    assert (recorded_calls(process), process["dropped"]) == (200_001, 0)


def test_ten_thousand_short_threads(tmp_path):
    process = record([PROGRAMS / "threads", 1250, 8, 1], tmp_path, virtual=False).report()
    counts = process["counts"]
    assert (counts["launches"], counts["kernels"], process["dropped"]) == (10_000, 10_000, 0)
