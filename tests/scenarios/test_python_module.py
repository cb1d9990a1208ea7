"""`kprobe.profile()` and the pytest fixture, in a process with and without the preload."""

import json
import sys
import textwrap

import kpt
import pytest
from standin import ENVIRONMENT, SOURCES, write_script
from support import BUILD, LIBRARY, MODULE, report, run

BARE = {
    **ENVIRONMENT,
    **MODULE,
    "PYTHONPATH": f"{MODULE['PYTHONPATH']}:{SOURCES / 'site-packages'}",
}
PRELUDE = """
import ctypes, json, os, sys, threading
import kprobe

def train(steps):
    import frameworks
    step = kernel("step")
    for _ in range(steps):
        launch(step)
        frameworks.cupy_read()

def attachment():
    return ctypes.CDLL(os.environ["KPROBE_CUPTI"]).standin_attachment()

def counts(run):
    return [run.json["counts"][key] for key in ("launches", "kernels", "scalar_reads")]

def tell(*values):
    print(json.dumps(values))
"""
READ_LINE = 11
WAYS = {
    "bare": {},
    "auto": {"LD_PRELOAD": LIBRARY, "KPROBE_TIMED_PERCENT": 0, "KPROBE_QUIET": 1},
    "paused": {"LD_PRELOAD": LIBRARY, "KPROBE_PROFILER_API": 1, "KPROBE_QUIET": 1},
}


def play(directory, body, **env):
    """What the script tells. It must leave nothing in the temporary folder, and say nothing."""
    (directory / "tmp").mkdir()
    script = write_script(directory, PRELUDE + textwrap.dedent(body))
    done = run([sys.executable, script], {**BARE, "TMPDIR": directory / "tmp", **env}, cwd=directory)
    assert done.stderr == "" and not list((directory / "tmp").iterdir())
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("way", WAYS)
def test_each_block_has_its_own_calls_and_no_others(tmp_path, way):
    body = """
        train(6000)
        runs = []
        for steps in 30, 50, 20:
            with kprobe.profile() as run:
                train(steps)
            runs.append(run)
            train(7)
        for run in runs:
            first = run.json["findings"][0]
            warnings = {each["kind"] for each in run.json["warnings"]}
            tell(counts(run), first["rule"], first["site"]["line"], sorted(warnings))
        runs[1].save("kept.trace")
    """
    told = play(tmp_path, body, **WAYS[way])
    assert [each[:3] for each in told] == [[[n] * 3, "scalar-access", READ_LINE] for n in (30, 50, 20)]
    assert all(set(each[3]) <= {"uncalibrated", "no-native-samples"} for each in told)
    assert report(tmp_path / "kept.trace")["counts"]["launches"] == 50
    whole = [report(trace)["counts"]["launches"] for trace in tmp_path.glob("*.kpt")]
    assert whole == {"bare": [], "auto": [6121], "paused": [100]}[way]


@pytest.mark.parametrize(("faults", "after"), [("", 0), ("two-devices", 1), ("cupti-12.4", 1)])
def test_nothing_stays_attached(tmp_path, faults, after):
    body = """
        def handlers():
            return [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
        train(1)
        thread = threading.Thread(); thread.start()  # glibc then takes two signals of its own
        before = handlers()
        for _ in range(3):
            with kprobe.profile() as run:
                train(10)
                inside = attachment()
            tell(inside, attachment(), counts(run), handlers() == before)
    """
    assert play(tmp_path, body, STANDIN_FAULTS=faults) == [[2, after, [10] * 3, True]] * 3


def test_block_that_starts_the_driver(tmp_path):
    body = """
        with kprobe.profile():
            pass
        tell(status("cuDeviceGetCount", byref(c_uint())))
        for _ in range(2):
            with kprobe.profile() as run:
                train(10)
            variable = ctypes.CDLL(None).getenv(b"CUDA_INJECTION64_PATH")
            tell(counts(run), attachment(), variable)
    """
    assert play(tmp_path, body) == [[3], [[10] * 3, 0, 0], [[10] * 3, 0, 0]]


def test_work_that_is_queued_at_either_end(tmp_path):
    body = """
        init()
        slow = kernel("slow", 300_000_000)
        launch(slow)
        with kprobe.profile() as run:
            launch(slow)
        tell(counts(run))
    """
    assert play(tmp_path, body) == [[[1, 1, 0]]]


def test_stream_that_was_made_before(tmp_path):
    body = """
        init()
        streams = new_stream(independent=True), new_stream(independent=False)
        with kprobe.profile() as run:
            for stream in streams:
                launch(kernel("k"), stream)
        run.save("kept.kpt")
    """
    play(tmp_path, body)
    assert [stream.kind for stream in kpt.read(tmp_path / "kept.kpt").streams] == [2, 1]


def test_other_threads_go_on_launching(tmp_path):
    body = """
        init()
        done, theirs = False, kernel("theirs")
        def work():
            while not done:
                launch(theirs); sync()
        threads = [threading.Thread(target=work) for _ in range(2)]
        [thread.start() for thread in threads]
        runs = []
        for _ in range(10):
            with kprobe.profile() as run:
                train(20)
            runs.append(run)
        done = True
        [thread.join() for thread in threads]
        for run in runs:
            tell({each["name"]: each["count"] for each in run.json["kernels"]}["step"])
        tell(attachment())
    """
    *blocks, (attachment,) = play(tmp_path, body)
    assert blocks == [[20]] * 10 and attachment < 2


def test_errors(tmp_path):
    body = """
        def fails(action):
            try:
                action()
            except kprobe.Error as error:
                tell(str(error))
        with kprobe.profile() as idle:
            fails(lambda: idle.json)
            fails(kprobe.profile().__enter__)
        fails(idle.report)
        try:
            with kprobe.profile() as run:
                train(5)
                raise KeyError
        except KeyError:
            tell(counts(run), attachment())
        sys.stdout.flush()
        if not os.fork():
            fails(kprobe.profile().__enter__)
            sys.exit()
        os.wait()
        fails(lambda: run.text("--range", "none"))
    """
    early, nested, idle, raised, child, option = play(tmp_path, body, PYTHONWARNINGS="ignore")
    assert "not ended" in early[0] and "cannot overlap" in nested[0] and "forked" in child[0]
    assert "OpenCL" in idle[0] and "kprobe run --profiler-api -- jupyter lab" in idle[0]
    assert raised == [[5] * 3, 0] and "range" in option[0]


def test_another_profiler_is_left_alone(tmp_path):
    body = """
        train(1)
        try:
            with kprobe.profile():
                tell("ran")
        except kprobe.Error as error:
            tell(str(error))
        train(1)
    """
    told = play(tmp_path, body, STANDIN_FAULTS="cupti-taken")
    assert told == [["another profiler is using CUPTI"]]


def test_opencl_under_the_preload(tmp_path):
    body = """
        import numpy, pyopencl, pyopencl.array
        queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
        x = pyopencl.array.zeros(queue, 64, numpy.float32)
        x += 1
        for steps in 10, 15:
            with kprobe.profile() as run:
                for _ in range(steps):
                    x += 1
                    x[:1].get()
            tell(counts(run))
    """
    env = {**WAYS["paused"], "POCL_CACHE_DIR": BUILD / "pocl-cache", "PYOPENCL_NO_CACHE": 1}
    assert play(tmp_path, body, **env, PYTHONWARNINGS="ignore") == [[[10] * 3], [[15] * 3]]


def test_fixture_holds_a_test_to_budgets(tmp_path):
    body = """
        def test_kept(kprobe_budget):
            with kprobe_budget(launches=1, scalar_reads=1):
                train(20)
        def test_broken(kprobe_budget):
            with kprobe_budget(scalar_reads=0):
                train(20)
    """
    script = write_script(tmp_path, PRELUDE + textwrap.dedent(body), "test_budgets.py")
    command = [sys.executable, "-m", "pytest", "-p", "kprobe.pytest_plugin", script]
    text = run(command, {**BARE, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}, 1, cwd=tmp_path).stdout
    assert "1 failed, 1 passed" in text and "FAILED test_budgets.py::test_broken" in text
    assert "OVER  scalar_reads" in text and f"at test_budgets.py:{READ_LINE}" in text
