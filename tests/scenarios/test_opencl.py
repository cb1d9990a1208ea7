"""OpenCL programs on a real implementation, PoCL. Nothing here asserts how long anything takes."""

import shutil
import sys
from collections import defaultdict

import kpt
import pytest
from standin import Recording, kernel_counts
from support import (
    BUILD,
    LIBRARY,
    RECORDINGS,
    ROOT,
    check_annotated_lines,
    check_ledger,
    line_of,
    report,
    run,
    warning_kinds,
)

PROGRAMS, SOURCES = BUILD / "tests/opencl", ROOT / "tests/opencl"
BLOCKING, STAMPED = 1 << 9, 1 << 10
# Compiled kernels are kept from one run of the tests to the next.
ENVIRONMENT = {"POCL_CACHE_DIR": BUILD / "pocl-cache", "PYOPENCL_NO_CACHE": 1}


def record(command, directory, mode="full", **env):
    env = {**ENVIRONMENT, "LD_PRELOAD": LIBRARY, "KPROBE_MODE": mode, **env}
    return Recording(run(command, env, cwd=directory), directory)


def sound_report(recording):
    process = recording.report()
    assert (process["complete"], process["dropped"]) == (True, 0)
    if process["window_ns"]:
        check_ledger(process)
    return process


def check_scalar_loop(process, source, read):
    check_annotated_lines(process, source)
    assert process["counts"]["launches"] == process["counts"]["kernels"] == 200
    first = process["findings"][0]
    assert (first["rule"], first["site"]["line"]) == ("scalar-access", line_of(source, read))


@pytest.mark.parametrize("order", [{}, {"UNORDERED": 1}], ids=["in-order", "unordered"])
def test_c_program(tmp_path, order):
    recording = record([PROGRAMS / "loop"], tmp_path, **order)
    assert recording.stdout == "2\n"
    process = sound_report(recording)
    check_scalar_loop(process, SOURCES / "loop.c", "reads=1200")
    assert process["loop"]["steps"] == 200
    assert (process["counts"]["scalar_reads"], process["counts"]["scalar_writes"]) == (1200, 200)


@pytest.mark.parametrize("order, flags", [("in-order", 0), ("unordered", 1)])
def test_pyopencl(tmp_path, order, flags):
    recording = record([sys.executable, SOURCES / "arrays.py", order], tmp_path)
    assert recording.stdout == f"20100.0 {flags}\n"
    process = sound_report(recording)
    check_scalar_loop(process, SOURCES / "arrays.py", "reads=800")
    assert (process["counts"]["scalar_reads"], process["counts"]["scalar_writes"]) == (800, 200)


def test_dlsym_in_two_loaders(tmp_path):
    system = run(["cc", "-print-file-name=libOpenCL.so.1"]).stdout.strip()
    private = shutil.copy(system, tmp_path / "libOpenCL-private.so")
    recording = record([PROGRAMS / "looked-up", private, "libOpenCL.so.1"], tmp_path)
    assert recording.stdout == "done\n"
    process = sound_report(recording)
    assert (kernel_counts(process), process["counts"]["kernels"]) == ({"tick": 50}, 50)


def test_plugin_whose_loader_is_outside_the_global_scope(tmp_path):
    command = [BUILD / "tests/programs/routes", "local", PROGRAMS / "libplugin.so"]
    assert sound_report(record(command, tmp_path))["counts"]["kernels"] == 200


@pytest.mark.parametrize("binding", ["RTLD_LAZY", "RTLD_NOW"])
def test_pyopencl_with_deepbind(tmp_path, binding):
    script = f"""if True:
        import numpy, os, runpy, sys
        sys.setdlopenflags(os.{binding} | os.RTLD_DEEPBIND)
        runpy.run_path(sys.argv[1])
    """
    recording = record([sys.executable, "-c", script, SOURCES / "arrays.py"], tmp_path)
    assert sound_report(recording)["counts"]["kernels"] == 200


@pytest.mark.parametrize("mode", ["full", "host"])
def test_the_program_sees_no_difference(tmp_path, mode):
    bare = run([PROGRAMS / "unchanged"], ENVIRONMENT).stdout
    assert "times 0" in bare and "times -7" in bare
    recording = record([PROGRAMS / "unchanged"], tmp_path, mode)
    assert recording.stdout == bare
    trace = recording.records()
    assert len(trace.operations) == (12 if mode == "full" else 0)
    # Two launches on each of four plain queues, and one with no event on each of the two others.
    assert sum(bool(call.flags & STAMPED) for call in trace.calls) == (10 if mode == "full" else 0)


def test_what_is_kept_of_each_command(tmp_path):
    recording = record([PROGRAMS / "commands"], tmp_path)
    trace = recording.records()
    up, down = kpt.FROM_HOST | kpt.PINNED, kpt.TO_HOST | kpt.PINNED
    assert [
        (call.name[9:], call.bytes, call.flags ^ STAMPED) for call in trace.calls if call.stream
    ][3:] == [
        ("WriteBuffer", 100, up | kpt.ASYNC),
        ("CopyBuffer", 200, kpt.ASYNC),
        ("FillBuffer", 300, kpt.ASYNC),
        ("ReadBufferRect", 32, down | BLOCKING),
        ("MapBuffer", 4, down | BLOCKING),
        ("UnmapMemObject", 0, kpt.ASYNC),
        ("MapBuffer", 4, down | BLOCKING),
        ("UnmapMemObject", 4, up | kpt.ASYNC),
        ("MapBuffer", 0, BLOCKING),
        ("UnmapMemObject", 4, up | kpt.ASYNC),
        ("WriteImage", 512, up | BLOCKING),
    ]
    assert [call.name for call in trace.calls].count("clReleaseMemObject") == 1
    assert [(s.grid_x, s.grid_y, s.block_x, s.block_y) for s in trace.shapes] == [
        (2, 3, 4, 2),
        (8, 1, 0, 0),
        (1, 1, 1, 1),
    ]
    counts = sound_report(recording)["counts"]
    assert (counts["launches"], counts["copies"], counts["memsets"]) == (3, 10, 1)


def test_device_times_lie_within_their_blocking_calls(tmp_path):
    trace = record([PROGRAMS / "loop"], tmp_path).records()
    calls = {call.correlation: call for call in trace.calls}
    assert len(trace.operations) == 1600
    for operation in trace.operations:
        call = calls[operation.correlation]
        assert call.start <= operation.start
        if call.flags & BLOCKING:
            assert operation.start + operation.duration <= call.start + call.duration


@pytest.mark.parametrize(
    "pattern", ["two-queues", "unordered-chain", "unordered-finish", "unordered-events"]
)
def test_waiting_is_charged_to_the_kernel_that_was_awaited(tmp_path, pattern):
    recording = record([PROGRAMS / "queues", pattern], tmp_path)
    process = sound_report(recording)
    # Each step runs the slow kernel once, and cannot end before it has.
    trace = recording.records()
    slow = sorted(operation.duration for operation in trace.operations)[-12]
    assert process["ledger_ns"]["kernel"] >= 0.5 * slow * process["window_steps"]

    lanes = defaultdict(list)
    for operation in sorted(trace.operations, key=lambda operation: operation.start):
        lanes[operation.queue].append(operation)
    for lane in lanes.values():
        assert all(a.start + a.duration / 2 <= b.start for a, b in zip(lane, lane[1:]))


def test_sleeping_until_a_callback_is_a_wait_for_the_kernel(tmp_path):
    process = sound_report(record([PROGRAMS / "queues", "callback"], tmp_path))
    assert process["counts"]["kernels"] == 12
    assert process["ledger_ns"]["kernel"] >= process["kernels"][0]["median_ns"] / 2


def test_threads_on_their_own_queues_and_on_a_shared_one(tmp_path):
    counts = sound_report(record([PROGRAMS / "queues", "threads"], tmp_path))["counts"]
    assert (counts["launches"], counts["kernels"], counts["syncs"]) == (8000, 8000, 80)


def test_a_command_that_never_runs_holds_up_nothing(tmp_path):
    counts = sound_report(record([PROGRAMS / "queues", "stuck"], tmp_path))["counts"]
    assert (counts["launches"], counts["kernels"]) == (2001, 2000)


def test_host_mode(tmp_path):
    process = sound_report(record([PROGRAMS / "loop"], tmp_path, "host"))
    check_annotated_lines(process, SOURCES / "loop.c")
    assert (process["mode"], process["counts"]["kernels"]) == ("host", None)
    assert "no-device-times" not in warning_kinds(process)


def test_auto_mode_times_the_device_in_windows(tmp_path):
    process = sound_report(record([PROGRAMS / "loop"], tmp_path, "auto", STEPS=4000))
    assert (process["counts"]["launches"], process["counts"]["scalar_reads"]) == (4000, 24000)
    assert 1250 <= process["counts"]["kernels"] < 4000
    assert process["ledger_ns"]["probe"] > 0
    assert process["findings"][0]["rule"] == "scalar-access"


def test_nvidias_time_stamps_are_taken_out_of_a_recording_made_on_a_gpu():
    process = report(RECORDINGS / "opencl_loop.kpt")
    assert (process["counts"]["kernels"], process["counts"]["scalar_reads"]) == (200, 1200)
    assert "event-times" in warning_kinds(process)
    # The kernel does next to nothing, so most of what its events report is their own doing.
    ledger, steps = process["ledger_ns"], process["window_steps"]
    assert ledger["kernel"] / steps < process["kernels"][0]["median_ns"] / 2
    assert ledger["probe"] / steps > 7 * 4600


def test_clpeak(tmp_path):
    recording = record(["clpeak", "--kernel-latency"], tmp_path, "auto")
    assert "Kernel launch latency" in recording.stdout
    process = sound_report(recording)
    assert process["counts"]["launches"] > 20_000
    assert process["findings"][0]["rule"] == "sync-in-loop"
