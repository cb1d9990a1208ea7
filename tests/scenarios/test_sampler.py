"""The sampler's raw records. These tests use the real clock."""

import json
import sys
from collections import Counter

import interpreters
import kpt
import pytest
from standin import SOURCES, record_script

DISPATCH = SOURCES / "site-packages/dispatch.py"


@pytest.fixture(params=interpreters.VERSIONS)
def python(request):
    return interpreters.find(request.param) or pytest.skip(f"needs Python {request.param}")


def sample(directory, body, python=sys.executable, **options):
    recording = record_script(directory, body, python, virtual=False, **options)
    return recording.records(), json.loads(recording.stdout or "null")


def texts(trace, stack):
    """The source lines of a stack, outermost first."""
    return [kpt.source_line(file, line) for file, _, line in kpt.stack(trace, stack)]


def part_of(trace, stack):
    """What the comment on the outermost line that has one says."""
    return next((text.split("# ")[1] for text in texts(trace, stack) if "# " in text), None)


def samples_of(trace, thread, start=0, end=2**64):
    return [each for each in trace.samples if each.thread == thread and start <= each.start < end]


PARTS = """
    import dispatch, gc, json, os, threading, time
    init()
    k, heap = kernel("k"), [[] for _ in range(100_000)]
    gc.disable()
    go, spent = threading.Semaphore(0), {}
    def rival():
        while go.acquire():
            ctypes.PyDLL(None).usleep(10_000)  # holds the GIL
    holder = threading.Thread(target=rival, daemon=True)
    holder.start()
    libc = ctypes.CDLL(None)
    def lap(part):
        global last
        now = time.monotonic_ns()
        spent[part], last = spent.get(part, 0) + now - last, now
    start = last = time.monotonic_ns()
    for step in range(120):
        for i in range(150_000): x = i * i  # arithmetic
        lap("arithmetic")
        time.sleep(0.008)  # sleep
        lap("sleep")
        gc.collect()  # collection
        lap("collection")
        go.release(); libc.usleep(200)  # rival
        lap("rival")
        dispatch.run(0.008)  # dispatch
        lap("dispatch")
        launch(k)
        lap("launch")
    print(json.dumps([os.getpid(), holder.native_id, start, last, spent]))
"""


def test_each_part_of_a_step_has_its_line_and_state(tmp_path, python):
    trace, (main, rival, start, end, spent) = sample(tmp_path, PARTS, python)
    samples, shares = samples_of(trace, main, start, end), Counter()
    for each in samples:
        shares[part_of(trace, each.python_stack), each.state] += each.duration / (end - start)

    def share(part, *states):
        return pytest.approx(sum(shares[part, state] for state in states), abs=0.05)

    # On a busy machine, a thread that has woken waits for a core, which counts as running.
    truth = {part: time / (end - start) for part, time in spent.items()}
    assert truth["sleep"] == share("sleep", kpt.BLOCKED, kpt.RUNNING, kpt.AWAITS_GIL)
    assert 120 * 8e6 / (end - start) == share("sleep", kpt.BLOCKED)
    assert truth["arithmetic"] == share("arithmetic", kpt.RUNNING)
    assert truth["collection"] == share("collection", kpt.COLLECTS)
    assert truth["rival"] == share("rival", kpt.AWAITS_GIL, kpt.BLOCKED, kpt.RUNNING)
    assert truth["dispatch"] == share("dispatch", kpt.RUNNING, kpt.AWAITS_GIL)
    assert shares[None, kpt.TORN] < 0.02
    assert not any(each.python_stack for each in samples if each.state == kpt.TORN)
    waits = [each for each in samples if each.state == kpt.AWAITS_GIL]
    if python.endswith("t"):
        assert not waits
        return
    assert 120 * 9.8e6 / (end - start) < sum(each.duration for each in waits) / (end - start) + 0.05
    holders = Counter((each.holder, part_of(trace, each.holder_stack)) for each in waits)
    assert holders[rival, "holds the GIL"] > 0.7 * len(waits)
