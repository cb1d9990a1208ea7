"""Threads, forks and abrupt ends. The program must never notice."""

import signal

import pytest
from standin import (
    LINKED,
    PROGRAMS,
    WAIT_FOR_TRACE,
    kernel_counts,
    record,
    record_script,
    recorded_calls,
)
from support import reports, warning_kinds


def all_kernel_counts(directory):
    processes = reports(directory)
    assert all(process["complete"] for process in processes)
    return sorted(sorted(kernel_counts(process).items()) for process in processes)


def test_closing_line_names_the_trace(tmp_path):
    recording = record([LINKED], tmp_path)
    process = recording.report()
    name = f"kprobe-linked-{process['pid']}.kpt"
    assert recording.traces == [tmp_path / name]
    (line,) = recording.stderr.splitlines()
    assert line.endswith(f"kprobe report {name}")
    assert [device["name"] for device in process["devices"]] == ["Stand-in GPU 0"]


def test_quiet_and_a_new_output_directory_that_survives_chdir(tmp_path):
    body = "import os; os.chdir('/'); init(); launch(kernel('k')); sync()"
    recording = record_script(tmp_path, body, KPROBE_QUIET=1, KPROBE_OUTPUT="new/traces")
    assert (recording.stderr, recording.traces) == ("", [])
    assert all_kernel_counts(tmp_path / "new/traces") == [[("k", 1)]]


def test_trace_holds_the_command_but_not_the_environment(tmp_path):
    recording = record([LINKED, "two words"], tmp_path, PRIVATE_SETTING="hidden-value")
    assert recording.report()["command"].endswith("linked 'two words'")
    assert not any("hidden-value" in text for text in recording.records().strings[1:])


@pytest.mark.parametrize(
    ("body", "faults"),
    [("", ""), ("assert status('cuInit', 0) == 100", "no-device")],
    ids=["driver-unused", "no-device"],
)
def test_bystander_leaves_no_file_and_starts_no_thread(tmp_path, body, faults):
    body += "\nimport os; print(len(os.listdir('/proc/self/task')))"
    recording = record_script(tmp_path, body, faults=faults)
    assert (recording.stdout, recording.stderr, recording.traces) == ("1\n", "", [])


def test_only_the_gpu_process_under_a_shell_leaves_a_trace(tmp_path):
    recording = record(["sh", "-c", '"$0" | cat; exit 7', LINKED], tmp_path, status=7)
    assert recording.report()["counts"]["kernels"] == 25


def test_process_that_only_initialises_is_said_to_have_no_work(tmp_path):
    assert "no-gpu-work" in warning_kinds(record_script(tmp_path, "init()").report())


@pytest.mark.parametrize("mode", ["full", "host"])
def test_threads_lose_nothing(tmp_path, mode):
    recording = record([PROGRAMS / "threads", 5, 8, 500], tmp_path, mode, virtual=False)
    process = recording.report()
    assert (process["counts"]["launches"], process["dropped"]) == (5 * 8 * 500, 0)
    assert kernel_counts(process) == {"work": 5 * 8 * 500}
    assert not process["counts"]["kernels_without_call"]
    launches = [call for call in recording.records().calls if "Launch" in call.name]
    assert all(call.stream.thread == call.thread for call in launches)


def test_eight_threads_flat_out_lose_nothing(tmp_path):
    process = record([PROGRAMS / "threads", 1, 8, 100_000], tmp_path, "host").report()
    assert (process["counts"]["launches"], process["dropped"]) == (800_000, 0)


def test_ten_thousand_short_threads(tmp_path):
    process = record([PROGRAMS / "threads", 1250, 8, 1], tmp_path, virtual=False).report()
    counts = process["counts"]
    assert (counts["launches"], counts["kernels"], process["dropped"]) == (10_000, 10_000, 0)


def test_a_threads_memory_is_released_after_it(tmp_path):
    body = """
    import threading
    def mapped_bytes():
        return int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
    def launch_from_threads(count, total):
        for _ in range(count):
            thread = threading.Thread(target=launch, args=[k])
            thread.start()
            thread.join()
        wait_for_count("launches", total)
    init()
    k = kernel("k")
    launch_from_threads(10, 10)
    before = mapped_bytes()
    launch_from_threads(500, 510)
    launch_from_threads(1, 511)
    print(mapped_bytes() - before)
    """
    recording = record_script(tmp_path, WAIT_FOR_TRACE + body, virtual=False, MALLOC_ARENA_MAX=1)
    assert int(recording.stdout) < 500 * 2**20  # a thread's ring alone is over 2 MiB


def test_fork_under_thread_load(tmp_path):
    recording = record([PROGRAMS / "stress", 200_000, 100], tmp_path, "auto", virtual=False)
    process = recording.report()
    assert (recording.stdout, recording.stderr.count("\n")) == ("done\n", 1)
    assert (recorded_calls(process), process["dropped"]) == (200_001, 0)


def test_child_forked_after_initialisation_leaves_the_trace_alone(tmp_path):
    body = """
        import os, sys
        init()
        k = kernel("parent")
        launch(k)
        if not os.fork():
            status("cuLaunch", k)
            sys.exit(3)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
        launch(k)
        sync()
    """
    recording = record_script(tmp_path, body)
    assert all_kernel_counts(tmp_path) == [[("parent", 2)]]
    assert recording.stderr.count("kprobe:") == 1


@pytest.mark.parametrize("other_thread", ["look-up", "switch"])
def test_child_inherits_no_lock_from_a_thread_inside_kprobe(tmp_path, other_thread):
    recording = record([PROGRAMS / "forks", other_thread, "300"], tmp_path, virtual=False)
    assert recording.report()["complete"]


def test_child_forked_before_initialisation_records_its_own(tmp_path):
    body = """
        import os
        child = os.fork()
        init()
        launch(kernel("parent" if child else "child"))
        sync()
        if child:
            os.wait()
    """
    record_script(tmp_path, body)
    assert all_kernel_counts(tmp_path) == [[("child", 1)], [("parent", 1)]]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("os.kill(os.getpid(), 9)", -signal.SIGKILL),
        ("import resource; resource.setrlimit(4, (0, 0)); ctypes.string_at(8)", -signal.SIGSEGV),
    ],
    ids=["kill", "segfault"],
)
def test_abrupt_end_leaves_a_readable_incomplete_trace(tmp_path, ending, status):
    body = f"""
    init()
    for _ in range(40):
        launch(kernel("k"))
    wait_for_count("kernels", 40)
    {ending}
    """
    process = record_script(tmp_path, WAIT_FOR_TRACE + body, virtual=False, status=status).report()
    assert (process["complete"], process["counts"]["launches"]) == (False, 40)
    assert "incomplete" in warning_kinds(process)


def test_kill_loses_at_most_the_last_second(tmp_path):
    body = "import os, time; init(); launch(kernel('k')); time.sleep(1); os.kill(os.getpid(), 9)"

    def attempt(directory):
        directory.mkdir()
        recording = record_script(directory, body, virtual=False, status=-signal.SIGKILL)
        return recording.traces and recording.report()["counts"]["kernels"] == 1

    # A busy machine may keep the background threads waiting, but not every time.
    assert any(attempt(tmp_path / str(number)) for number in range(5))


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


def test_device_reset_loses_nothing(tmp_path):
    body = """
        init()
        for name in "before", "after":
            launch(kernel(name))
            sync()
            call("cuDevicePrimaryCtxReset_v2", 0)
    """
    record_script(tmp_path, body)
    assert all_kernel_counts(tmp_path) == [[("after", 1), ("before", 1)]]


def test_exit_does_not_wait_for_a_running_kernel(tmp_path):
    body = "init(); launch(kernel('brief')); sync(); launch(kernel('endless', 10**15))"
    recording = record_script(tmp_path, body, virtual=False)
    counts = recording.report()["counts"]
    assert (counts["launches"], counts["kernels"]) == (2, 1)
    assert sorted(operation.duration for operation in recording.records().operations) == [0, 1000]


def test_calls_in_exit_handlers_are_recorded(tmp_path):
    body = """
        import atexit
        init()
        atexit.register(lambda: (launch(kernel("late")), sync(), call("cuCtxDestroy_v2", 0)))
    """
    assert record_script(tmp_path, body).report()["counts"]["kernels"] == 1
