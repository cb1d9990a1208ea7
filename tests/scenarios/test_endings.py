"""Every ending but SIGKILL and a crash leaves a whole trace, and the program's own status."""

import errno
import os
import resource
import signal
import subprocess
import sys
import textwrap
import time

import pytest
from standin import (
    ENVIRONMENT,
    PROGRAMS,
    STANDIN,
    WAIT_FOR_TRACE,
    record,
    record_script,
    write_script,
)
from support import BUILD, LIBRARY, report, reports, run, warning_kinds

ENDINGS = PROGRAMS / "endings"
TERMINATED = -signal.SIGTERM
EXECS = ["execl", "execlp", "execle", "execv", "execvp", "execve", "execvpe", "fexecve", "execveat"]
FATAL = ["HUP", "INT", "QUIT", "TERM", "PIPE", "ALRM", "USR1", "USR2", "XCPU"]


@pytest.fixture(autouse=True)
def default_signals():
    """A shell starts its background jobs with some signals ignored, and children inherit that."""
    numbers = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT]
    saved = [signal.signal(number, signal.default_int_handler) for number in numbers]
    limits = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_CORE, limits)
    for number, handler in zip(numbers, saved):
        signal.signal(number, handler)


def whole_counts(process):
    assert (process["complete"], process["dropped"]) == (True, 0)
    return process["counts"]["launches"], process["counts"]["kernels"]


@pytest.mark.parametrize(
    ("how", "status", "launches"),
    [
        *[(how, 7, 100) for how in ["_exit", "_Exit", "handler-exits", *EXECS]],
        *[(how, TERMINATED, 100) for how in ["handler-removed", "handler-once", "thread-kills"]],
        ("quick_exit", 7, 200),
        ("vfork", TERMINATED, 200),
        ("pthread_exit", 0, 300),
    ],
)
def test_c_program(tmp_path, how, status, launches):
    run([ENDINGS, how], ENVIRONMENT, status)
    recording = record([ENDINGS, how], tmp_path, status=status)
    assert recording.stdout == ""
    assert whole_counts(recording.report()) == (launches, launches)
    assert recording.stderr.count("kprobe:") == (how not in EXECS)


@pytest.mark.parametrize("name", FATAL)
def test_fatal_signal(tmp_path, name):
    number = signal.Signals["SIG" + name].value
    recording = record([ENDINGS, "raise", number], tmp_path, "auto", status=-number)
    assert whole_counts(recording.report()) == (100, 100)


@pytest.mark.skipif(b"libasan" in LIBRARY.read_bytes(), reason="needs glibc's own heap")
def test_signal_while_the_only_heap_is_locked(tmp_path):
    recording = record([ENDINGS, "in-malloc"], tmp_path, status=TERMINATED, MALLOC_ARENA_MAX=1)
    assert whole_counts(recording.report())[0] == 100


def test_signal_while_cupti_hangs(tmp_path):
    command = [ENDINGS, "raise", signal.SIGTERM.value]
    recording = record(command, tmp_path, faults="cupti-hangs", status=TERMINATED)
    assert whole_counts(recording.report())[0] == 100


@pytest.mark.parametrize("mode", ["full", "host"])
@pytest.mark.parametrize(
    ("how", "status"), [("busy", TERMINATED), ("busy-threads", TERMINATED), ("busy-handler", 7)]
)
def test_signals_from_outside_in_the_midst_of_calls(tmp_path, how, status, mode):
    env = {**os.environ, **ENVIRONMENT, "LD_PRELOAD": LIBRARY, "KPROBE_MODE": mode}
    env = {key: str(value) for key, value in env.items()}
    with subprocess.Popen([ENDINGS, how], env=env, cwd=tmp_path, stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(0.02)
            child.terminate()
            child.terminate()  # as `timeout` does
            assert child.wait(60) == status
        finally:
            child.kill()
    completed = 100 + int.from_bytes((tmp_path / "count").read_bytes(), sys.byteorder)
    assert completed <= whole_counts(report(tmp_path))[0] <= completed + 3


@pytest.mark.parametrize("how", ["execl", "execvp", "execve"])
def test_exec_of_a_missing_program_changes_nothing(tmp_path, how):
    recording = record([ENDINGS, how, "no-such-program"], tmp_path)
    assert int(recording.stdout) == errno.ENOENT
    assert whole_counts(recording.report()) == (200, 200)


@pytest.fixture
def garbage(tmp_path):
    """A file that only the kernel can tell is no program."""
    (tmp_path / "garbage").write_bytes(b"\0")
    (tmp_path / "garbage").chmod(0o755)
    return tmp_path / "garbage"


def test_exec_that_the_kernel_refuses_leaves_the_recording_going(tmp_path, garbage):
    recording = record([ENDINGS, "execv", garbage], tmp_path)
    assert "no-device-times" not in warning_kinds(recording.report())
    assert int(recording.stdout) == errno.ENOEXEC
    assert whole_counts(recording.report())[0] == 200


def test_kill_after_a_failed_exec_is_not_taken_for_an_ending(tmp_path, garbage):
    body = f"""
    init()
    launch(kernel("k"))
    try:
        os.execv({str(garbage)!r}, ["garbage"])
    except OSError:
        launch(kernel("k"))
    wait_for_count("launches", 2)
    os.kill(os.getpid(), 9)
    """
    recording = record_script(tmp_path, WAIT_FOR_TRACE + body, status=-signal.SIGKILL)
    assert not recording.report()["complete"]


PYTHON_ENDINGS = [
    ("raise KeyboardInterrupt", -signal.SIGINT),
    ("os.kill(os.getpid(), signal.SIGINT); time.sleep(60)", -signal.SIGINT),
    ("os.kill(os.getpid(), signal.SIGTERM)", TERMINATED),
    ("os._exit(5)", 5),
    ("os.execlp('true', 'true')", 0),
]


@pytest.mark.parametrize(("ending", "status"), PYTHON_ENDINGS)
def test_python_program(tmp_path, ending, status):
    body = f"""
        import os, signal, time
        init()
        for _ in range(40):
            launch(kernel("k"))
        sync()
        {ending}
    """
    assert whole_counts(record_script(tmp_path, body, status=status).report()) == (40, 40)


@pytest.mark.parametrize(("ending", "status"), PYTHON_ENDINGS)
def test_opencl_program(tmp_path, ending, status):
    """The program hears of its kernel's end by a callback, so its times are still to be read."""
    script = f"""
        import os, signal, threading, time, pyopencl as cl
        context = cl.create_some_context(interactive=False)
        queue, done = cl.CommandQueue(context), threading.Event()
        kernel = cl.Program(context, "kernel void nothing() {{}}").build().nothing
        for _ in range(40):
            event = kernel(queue, (1,), None)
        event.set_callback(cl.command_execution_status.COMPLETE, lambda _: done.set())
        queue.flush()
        done.wait()
        {ending}
    """
    env = {"LD_PRELOAD": LIBRARY, "POCL_CACHE_DIR": BUILD / "pocl-cache", "PYOPENCL_NO_CACHE": 1}
    run([sys.executable, "-c", textwrap.dedent(script)], env, status, cwd=tmp_path)
    assert whole_counts(report(tmp_path)) == (40, 40)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pool_workers(tmp_path, method):
    body = f"""
        import multiprocessing
        def task(_):
            init()
            for _ in range(100):
                launch(kernel("k"))
            sync()
        if __name__ == "__main__":
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                pool.map(task, range(8), 1)
    """
    record_script(tmp_path, body, virtual=False)
    counts = [whole_counts(process) for process in reports(tmp_path)]
    assert [sum(column) for column in zip(*counts)] == [800, 800]


def test_program_sees_the_dispositions_that_it_would_see_bare(tmp_path):
    body = """
        import os, signal
        libc = ctypes.CDLL(None)
        def show():
            for number in range(1, 32):
                action = (ctypes.c_uint64 * 19)()
                libc.sigaction(number, None, action)
                # The handler, the mask and the flags.
                print(number, min(action[0], 2), action[1], action[17] & 0xFFFFFFFF)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        init()
        show()
        for name in "signal", "bsd_signal", "ssignal", "sysv_signal", "__sysv_signal", "sigset":
            function = getattr(libc, name)
            function.restype = ctypes.c_void_p
            assert function(signal.SIGUSR1, libc.getpid) is None
            show()
            os.kill(os.getpid(), signal.SIGUSR1)
            show()
            print(function(signal.SIGUSR1, None) == ctypes.cast(libc.getpid, ctypes.c_void_p).value)
        if not os.fork():
            os.kill(os.getpid(), signal.SIGTERM)
        print(os.wait()[1], flush=True)
        os.execlp("grep", "grep", "^Sig[BI]", "/proc/self/status")
    """
    bare = run([sys.executable, write_script(tmp_path, body)], ENVIRONMENT).stdout
    recording = record_script(tmp_path, body)
    assert recording.traces and recording.stdout == bare


@pytest.mark.skipif(b"libasan" in LIBRARY.read_bytes(), reason="two sanitizers do not mix")
def test_thread_sanitizer_in_the_program_has_nothing_to_say(tmp_path):
    source = "int cuInit(int); int main(void) { return cuInit(0); }"
    build = [
        "cc",
        "-fsanitize=thread",
        "-o",
        "program",
        "-xc",
        "-",
        "-xnone",
        STANDIN / "libcuda.so.1",
    ]
    run(build, input=source, cwd=tmp_path)
    recording = record(["setarch", "-R", "./program"], tmp_path, "host", virtual=False)
    assert recording.stderr.count("\n") == 1 and recording.report()["complete"]


@pytest.mark.parametrize("ending", ["_exit(0)", "execl(b'/bin/true', b'true', None)"])
def test_ending_through_a_function_looked_up_in_libc_itself(tmp_path, ending):
    body = (
        f"init(); k = kernel('k')\nfor _ in range(50): launch(k)\nctypes.CDLL('libc.so.6').{ending}"
    )
    assert whole_counts(record_script(tmp_path, body).report())[0] == 50
