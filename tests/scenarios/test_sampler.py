"""The sampler's raw records. These tests use the real clock."""

import json
import os
import sys
import textwrap
from collections import Counter

import interpreters
import kpt
import pytest
from standin import PROGRAMS, SOURCES, record, record_script, write_script
from support import LIBRARY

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
    for step in range(80):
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


@pytest.mark.stopwatch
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
    assert 80 * 8e6 / (end - start) == share("sleep", kpt.BLOCKED)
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
    assert 80 * 9.8e6 / (end - start) < sum(each.duration for each in waits) / (end - start) + 0.05
    holders = Counter((each.holder, part_of(trace, each.holder_stack)) for each in waits)
    assert holders[rival, "holds the GIL"] > 0.7 * len(waits)


def test_stacks_that_change_under_the_sampler_are_ones_that_were(tmp_path, python):
    """Calls this short are sure to be seen only while the sampler shares their core, and are torn
    only while it does not."""
    body = """
        import dispatch, os
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(cores)])
        init()
        dispatch.run(1)
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), cores)
        dispatch.run(1.5)
    """
    trace, _ = sample(tmp_path, body, python)
    stacks = [kpt.stack(trace, each.python_stack) for each in trace.samples]
    stacks = [stack for stack in stacks if any(file == str(DISPATCH) for file, _, _ in stack)]
    impossible = [
        stack
        for stack in stacks
        if stack[0][1] != "<module>"
        or any(
            f"{callee}(" not in kpt.source_line(file, line)
            for (file, _, line), (_, callee, _) in zip(stack, stack[1:])
        )
    ]
    innermost = Counter(stack[-1][1] for stack in stacks)
    assert {"check", "select", "run"} <= set(innermost)
    assert len(stacks) > 0.9 * len(trace.samples)
    # Unchecked, up to a third are. A loop this short can still come round between two copies.
    assert len(impossible) <= 2 + len(stacks) // 500


def test_python_thread_that_waits_for_the_one_that_launches(tmp_path):
    body = f"""
        import threading
        init()
        k = kernel("k")
        def wait():
            launcher = ctypes.CDLL("{PROGRAMS}/libsampled.so").launch_and_nap_on_a_thread
            print([threading.get_native_id(), launcher(c_uint64(k))])  # waits
        thread = threading.Thread(target=wait)
        thread.start()
        thread.join()
    """
    trace, (waiter, launcher) = sample(tmp_path, body)
    assert waiter not in {call.thread for call in trace.calls}
    waits = Counter((part_of(trace, s.python_stack), s.state) for s in samples_of(trace, waiter))
    assert waits.most_common(1)[0][0] == ("waits", kpt.BLOCKED)
    own = samples_of(trace, launcher)
    assert {each.state for each in own} == {kpt.RUNNING, kpt.BLOCKED}
    assert not any(each.python_stack for each in own)


def test_hundreds_of_threads_are_sampled_a_few_at_a_time(tmp_path):
    body = """
        import os, threading, time
        init()
        k, done = kernel("k"), threading.Event()
        def idle():
            launch(k)
            done.wait()
        def busy():
            while not done.is_set():
                launch(k); time.sleep(0.001)
        threads = [threading.Thread(target=target) for target in [idle] * 300 + [busy]]
        for thread in threads:
            thread.start()
        time.sleep(2)  # after which the idle ones count as such
        start = time.monotonic_ns()
        time.sleep(1)
        print([os.getpid(), threads[-1].native_id, start, time.monotonic_ns()])
        done.set()
    """
    trace, (main, busy, start, end) = sample(tmp_path, body, mode="host")
    counts = Counter(each.thread for each in trace.samples if start <= each.start < end)
    assert counts[busy] > 0.8 * counts[main] > 0
    assert counts.total() <= 12 * (counts[main] + 1)


def test_pause_has_no_samples(tmp_path):
    body = """
        import time
        init()
        k, times = kernel("k"), []
        for switch in "cuProfilerStop", "cuProfilerStart", "cuProfilerStop":
            time.sleep(0.3)
            call(switch); launch(k); sync()
            times.append(time.monotonic_ns())
        print(times)
    """
    trace, (paused, resumed, end) = sample(tmp_path, body)
    starts = [each.start for each in trace.samples]
    assert any(start < paused for start in starts)
    assert any(resumed < start < end for start in starts)
    assert sum(paused < start < paused + 3e8 for start in starts) <= 1  # it was being taken
    assert sum(each.duration for each in trace.samples) < end - min(starts) - 2e8


def test_setting_turns_it_off(tmp_path):
    trace, _ = sample(tmp_path, "init(); import time; time.sleep(0.2)", KPROBE_SAMPLING=0)
    assert trace.calls
    assert not trace.samples


def test_idle_program_is_sampled_seldom(tmp_path):
    trace, _ = sample(tmp_path, "init(); import time; time.sleep(3)")
    assert 10 < len(trace.samples) < 600  # a busy one would have 5,000


DEEP = """
    import time
    init()
    k = kernel("k")
    def descend(depth):
        if depth:
            return descend(depth - 1)
        launch(k); time.sleep(0.2)  # innermost
    def outer():
        descend({depth})
    outer()  # outermost
"""


@pytest.mark.parametrize("depth", [100, 700])
def test_deep_stack_keeps_both_ends(tmp_path, python, depth):
    trace, _ = sample(tmp_path, DEEP.format(depth=depth), python)
    asleep = Counter(each.python_stack for each in trace.samples if each.state == kpt.BLOCKED)
    for stack in trace.calls[-1].python_stack, asleep.most_common(1)[0][0]:
        frames = kpt.stack(trace, stack)
        assert [name for _, name, _ in frames[:3]] == ["<module>", "outer", "descend"]
        assert any(text.endswith("# innermost") for text in texts(trace, stack))
        assert frames.count((None, "...", 0)) == (depth > 128)
        assert len(frames) <= 128


def test_stack_too_deep_to_walk_ends_in_the_cut(tmp_path):
    body = "import sys; sys.setrecursionlimit(9999)\n" + textwrap.dedent(DEEP.format(depth=5000))
    trace, _ = sample(tmp_path, body)
    frames = kpt.stack(trace, trace.calls[-1].python_stack)
    assert frames[0] == (None, "...", 0)
    assert {name for _, name, _ in frames[1:10]} == {"descend"}


def test_each_file_that_a_frame_names_has_one_source_record(tmp_path):
    (tmp_path / "relative.py").write_text("time.sleep(0.2)\n")  # only samples name it
    body = """
        import time
        init()
        for name in "relative.py", "missing.py", "<string>":
            exec(compile("time.sleep(0.2)", name, "exec"))
    """
    trace, _ = sample(tmp_path, body)
    files = {trace.strings[frame.file] for frame in trace.frames if frame.file}
    assert {"relative.py", "missing.py", "<string>"} <= files
    paths = {file: tmp_path / file for file in files if (tmp_path / file).exists()}
    assert sorted(
        (trace.strings[each.file], trace.strings[each.path], each.size, each.modified)
        for each in trace.sources
    ) == sorted(
        (file, str(path), path.stat().st_size, path.stat().st_mtime_ns)
        for file, path in paths.items()
    )


def test_no_system_call_is_interrupted_and_no_descriptor_taken(tmp_path):
    recording = record([PROGRAMS / "sampled"], tmp_path, mode="host", virtual=False)
    assert recording.stdout == "0 interrupted, 0 descriptors moved\n"
    assert {each.state for each in recording.records().samples} == {kpt.RUNNING, kpt.BLOCKED}


@pytest.mark.parametrize(
    ("kills", "refuses", "has_stacks"),
    [("process_vm_readv", "", True), ("process_vm_readv", "close_range", False)],
)
def test_seccomp_filter(tmp_path, kills, refuses, has_stacks):
    script = write_script(tmp_path, "init(); import time; time.sleep(0.3)")
    command = [PROGRAMS / "filtered", kills, refuses, sys.executable, script]
    trace = record(command, tmp_path, virtual=False).records()
    assert kpt.BLOCKED in {each.state for each in trace.samples}
    assert any(each.python_stack for each in trace.samples) == has_stacks
    warnings = [trace.strings[each.value] for each in trace.properties]
    assert sum(text.startswith("no-sampled-stacks") for text in warnings) == (not has_stacks)


def test_code_that_is_freed_under_the_sampler_is_never_misnamed(tmp_path, python):
    body = """
        import time
        init()
        model, end = compile("sum(range(2000))", "cell", "exec"), time.monotonic() + 2
        while time.monotonic() < end:
            exec(model.replace(co_filename="".join(["cell", "s"])))
            junk = ["".join(["junk", "s"]) for _ in range(3)]  # takes the name's memory
            sum(range(5000))
            del junk
    """
    trace, _ = sample(tmp_path, body, python)
    files = {trace.strings[frame.file] for frame in trace.frames if frame.file}
    assert {file for file in files if not file.endswith((".py", ">"))} <= {"cells"}
    assert trace.samples


def test_kernel_with_no_close_range(tmp_path):
    body = "init(); import time; time.sleep(0.3)  # asleep"
    trace, _ = sample(tmp_path, body, LD_PRELOAD=f"{LIBRARY} {PROGRAMS}/libold-kernel.so")
    seen = Counter((part_of(trace, each.python_stack), each.state) for each in trace.samples)
    assert seen.most_common(1)[0][0] == ("asleep", kpt.BLOCKED)


CHURN = f"""
    import gc, os, sys, threading, time, warnings
    warnings.simplefilter("ignore")
    init()
    k, end = kernel("k"), time.monotonic() + {os.environ.get("KPROBE_TEST_SOAK_SECONDS", 2)}
    repeat = ctypes.CDLL("{PROGRAMS}/librepeat.so").repeat_on_a_thread
    def descend(depth):  # far enough for the frames' memory to be mapped and unmapped
        return descend(depth - 1) if depth else launch(k)
    def cells():
        for cell in range(50):
            exec(compile("\\n" * cell + "sum(n for n in range(300))", f"cell{{cell}}", "exec"))
    def forks():
        if not (child := os.fork()):
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    def interpreter():
        module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
        interpreters = __import__(module)
        made = interpreters.create()
        interpreters.run_string(made, "sum(range(100_000))")
        interpreters.destroy(made)
    def forever():
        while True:
            descend(50); time.sleep(0.001)
    visit = ctypes.CFUNCTYPE(None)(lambda: descend(5))
    tasks = [lambda: descend(800), lambda: repeat(c_uint64(k), visit, c_uint64(50))]
    tasks += [cells, gc.collect]
    while time.monotonic() < end:
        threads = [threading.Thread(target=task) for task in tasks * 2]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        forks()
        interpreter()
    threading.Thread(target=forever, daemon=True).start()
"""


def test_threads_and_interpreters_that_start_fork_and_end(tmp_path, python):
    trace, _ = sample(tmp_path, CHURN, python, mode="host")
    assert len({each.thread for each in trace.samples}) > 3
    assert sum(each.state == kpt.TORN for each in trace.samples) < len(trace.samples) / 5
    for frame in trace.frames:
        file, function = trace.strings[frame.file], trace.strings[frame.function]
        if file and file.startswith("cell"):
            assert function in {"<module>", "<genexpr>"}
            assert frame.line in {0, 1, int(file[4:]) + 1}
        elif file:
            assert file.startswith("<") or os.path.exists(file)
