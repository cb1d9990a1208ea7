"""Auto mode: every call, and device times in windows."""

from itertools import groupby

import kpt
import pytest
from standin import PROGRAMS, record, record_script

FIRST_WINDOW = 10_000
GRAPH = """
    init()
    k, stream = kernel("node"), new_stream()
    def make_graph(nodes):
        call("cuStreamBeginCapture_v2", stream, 0)
        for _ in range(nodes):
            launch(k, stream)
        return end_capture(stream)
"""


def record_auto(directory, body, **options):
    directory.mkdir(exist_ok=True)
    return record_script(directory, body, mode="auto", **options).records()


def stretches(trace):
    """(timed, launches) for each run of launches that all have, or all lack, a device time."""
    timed = {operation.correlation for operation in trace.operations}
    calls = sorted(trace.calls, key=lambda call: call.start)
    runs = groupby(c.correlation in timed for c in calls if c.name == "cuLaunchKernel")
    return [(is_timed, len(list(run))) for is_timed, run in runs]


def windows(trace):
    return [length for timed, length in stretches(trace) if timed]


def repeat(launches, step="launch(k)"):
    return f"init(); k = kernel('k')\nfor i in range({launches}): {step}\nsync()"


def test_regular_windows_are_the_first_operations_then_a_share(tmp_path):
    trace = record_auto(tmp_path, repeat(105_000), KPROBE_TIMED_PERCENT=5)
    lengths = [length for _, length in stretches(trace)]
    assert lengths[:-1] == [FIRST_WINDOW, 8000, *[2048, 19 * 2048] * 2, 2048]
    assert sum(lengths) == 105_000

    timed = {operation.correlation for operation in trace.operations}
    for call in trace.calls:
        if call.name == "cuLaunchKernel":
            assert kpt.level_at(trace, call.start) == (
                kpt.TIMED if call.correlation in timed else kpt.GRAPHS
            )


def test_timed_share_is_a_setting(tmp_path):
    trace = record_auto(tmp_path, repeat(25_000), KPROBE_TIMED_PERCENT=50)
    assert [length for _, length in stretches(trace)][2:5] == [2048] * 3


@pytest.mark.parametrize(
    "step",
    ["[launch(k) for _ in range(3000)]; sync()", "[launch(h) for h in [k] * 1500 + [j] * 1500]"],
    ids=["ends-in-a-wait", "never-waits"],
)
def test_window_holds_whole_steps_behind_a_full_queue(tmp_path, step):
    body = "init(); j = kernel('j')\n" + repeat(12, step)
    regular = record_auto(tmp_path / "regular", body, KPROBE_TIMED_PERCENT=5)
    assert windows(regular)[1] >= 1024 + 5 * 3000
    (only,) = windows(record_auto(tmp_path / "default", body))
    assert 1024 + 5 * 3000 <= only < 8 * 3000


@pytest.mark.parametrize("percent", ["", "5"])
def test_program_that_slows_down_is_timed_again_soon(tmp_path, percent):
    body = repeat(21_000) + "\nfor _ in range(100): work(10_000_000); launch(k)\nsync()"
    timed, length = stretches(record_auto(tmp_path, body, KPROBE_TIMED_PERCENT=percent))[-1]
    assert timed and length >= 60


def loop(steps, step):
    return f"""
    init(); k, j = kernel("k"), kernel("j")
    for i in range({steps}):
        {step}
    sync()
    """


@pytest.mark.parametrize(
    "step",
    [
        "work(30_000); launch(k)",
        "work(30_000 + 10**9 * (i == 15_000)); launch(k)",
        "work(30_000 if i < 15_000 else 45_000); launch(k)",
        "work(30_000); launch(k); i == 15_000 and launch(j)",
    ],
    ids=["steady", "one-stall", "host-drifts", "one-stranger"],
)
def test_program_that_stays_the_same_has_one_window(tmp_path, step):
    assert windows(record_auto(tmp_path, loop(30_000, step))) == [FIRST_WINDOW]


@pytest.mark.parametrize(
    ("step", "noticed"),
    [
        ("launch(k if i < 15_000 else j)", 15_099),
        ("launch(k); i > 12_000 and i % 1000 == 0 and sync()", 15_096),
        ("launch(k); i % 7000 == 0 and sync()", 14_072),
    ],
    ids=["new-kernel", "new-rare-call", "long-period"],
)
def test_new_pattern_opens_regular_windows(tmp_path, step, noticed):
    """Each is noticed at the end of the batch of 128 calls that shows it."""
    lengths = [length for _, length in stretches(record_auto(tmp_path, loop(60_000, step)))]
    assert (lengths[:2], lengths[3]) == ([FIRST_WINDOW, noticed - FIRST_WINDOW], 8000)


def test_threads_too_short_for_a_batch_are_watched(tmp_path):
    body = """
    import threading
    init(); k, j = kernel("k"), kernel("j")
    def task(handle):
        for _ in range(20):
            launch(handle)
    for i in range(1000):
        thread = threading.Thread(target=task, args=[k if i < 750 else j])
        thread.start(); thread.join()
    sync()
    """
    assert stretches(record_auto(tmp_path, body))[:2] == [(True, FIRST_WINDOW), (False, 5032)]


@pytest.mark.parametrize(("duration", "retimed"), [(105_000, False), (130_000, True)])
def test_kernel_that_slows_down_is_timed_again(tmp_path, duration, retimed):
    change = f"status('standin_set_duration', k, 100_000 if i < 21_000 else {duration})"
    step = f"{change}; launch(k); sync()"
    assert (len(windows(record_auto(tmp_path, loop(62_000, step)))) > 1) == retimed


def test_first_window_outlasts_start_up(tmp_path):
    body = loop(40_000, "launch(k, grid=(min(i // 100 + 1, 91), 1, 1))")
    assert windows(record_auto(tmp_path, body)) == [3 * 9001]


def test_program_that_never_settles_gets_regular_windows(tmp_path):
    body = loop(101_000, "launch(k, grid=(i // 100 + 1, 1, 1))")
    (_, first), *later = stretches(record_auto(tmp_path, body))
    assert first > 50_000 and later[:2] == [(False, 8000), (True, 2048)]


def replay_kinds(trace):
    found = {call.correlation: [] for call in trace.calls if call.name == "cuGraphLaunch"}
    for operation in trace.operations:
        found[operation.correlation].append((operation.kind, operation.duration))
    return list(found.values())


def test_graphs_are_opened_then_restored_then_timed_whole_between_windows_too(tmp_path):
    body = """
    graph = make_graph(5)
    for _ in range(12_000):
        call("cuGraphLaunch", graph, stream)
    sync()
    """
    trace = record_auto(tmp_path, GRAPH + body)
    assert (
        replay_kinds(trace)
        == [[(kpt.KERNEL, 1000)] * 5] * 2 + [[]] * 2 + [[(kpt.GRAPH, 5000)]] * 11_996
    )
    replays = [call for call in trace.calls if call.name == "cuGraphLaunch"]
    levels = [kpt.level_at(trace, call.start) for call in replays[:5] + replays[-1:]]
    assert levels == [kpt.NODES, kpt.NODES, kpt.CALLS, kpt.CALLS, kpt.TIMED, kpt.GRAPHS]


@pytest.mark.parametrize(
    ("prelude", "faults", "warned"),
    [
        ("make_graph(1)", "", True),
        ("make_graph(1); call('cuProfilerStop')", "", True),
        ("make_graph(1)", "cupti-13.5", False),
        ("make_graph(1)", "cupti-12.9", False),
        ("pass", "", False),
    ],
    ids=["recording", "paused", "later", "earlier", "no-graph"],
)
def test_the_user_is_told_what_cupti_keeps_once_there_is_a_graph(tmp_path, prelude, faults, warned):
    body = f"""
    {prelude}
    ctypes.CDLL("{PROGRAMS}/librepeat.so").repeat(c_uint64(k), c_uint64(2_200_000))
    """
    options = {"mode": "auto", "faults": faults, "KPROBE_TIMED_PERCENT": 0}
    assert record_script(tmp_path, GRAPH + body, **options).stderr.count("64 MiB so far") == warned


def test_graph_made_in_a_pause_is_timed_after_it(tmp_path):
    body = """
    graph = make_graph(5)
    call("cuGraphLaunch", graph, stream)
    call("cuProfilerStart")
    for _ in range(5):
        call("cuGraphLaunch", graph, stream)
    sync()
    """
    trace = record_auto(tmp_path, GRAPH + body, KPROBE_PROFILER_API=1)
    assert [len(found) for found in replay_kinds(trace)] == [5, 5, 0, 0, 1]


def test_graph_made_without_notice_is_timed_by_its_nodes(tmp_path):
    body = """
    find = ctypes.CDLL("libc.so.6").dlsym  # libc's own, which bypasses the shim
    find.restype = ctypes.c_void_p
    instantiate = find(c_uint64(driver._handle), b"cuGraphInstantiateWithFlags")
    ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)(instantiate)(byref(c_uint64()), 0, 0)
    call("cuGraphLaunch", make_graph(2), stream)
    sync()
    """
    trace = record_auto(tmp_path, GRAPH + body)
    assert replay_kinds(trace) == [[(kpt.KERNEL, 1000)] * 2]
    assert trace.switches[-1].level == kpt.NODES


def test_no_switch_under_capture(tmp_path):
    body = f"""
    for _ in range({FIRST_WINDOW - 1}):
        launch(k)
    call("cuStreamBeginCapture_v2", stream, 0)
    other = new_stream()
    for _ in range(10):
        launch(k, other)
    end_capture(stream)
    launch(k)
    sync()
    """
    assert stretches(record_auto(tmp_path, GRAPH + body)) == [(True, FIRST_WINDOW + 9), (False, 1)]


def test_no_switch_while_another_thread_launches(tmp_path):
    """The stand-in CUPTI crashes if there is one."""
    command = [PROGRAMS / "threads", 1, 8, 10_000]

    def switches(directory):
        directory.mkdir()
        recording = record(command, directory, "auto", virtual=False, KPROBE_TIMED_PERCENT=50)
        return recording.records().switches

    # On a busy machine the threads may never all be out of the driver in so short a run.
    assert any(len(switches(tmp_path / str(attempt))) > 2 for attempt in range(20))


def test_code_that_starts_to_bypass_the_shim_between_windows_is_seen(tmp_path):
    plugin = f"ctypes.CDLL('{PROGRAMS}/libplugin.so', os.RTLD_DEEPBIND).main()"
    trace = record_auto(tmp_path, f"import os\n{repeat(FIRST_WINDOW + 10)}\n{plugin}")
    escaped = [call.name for call in trace.calls if call.flags & kpt.ESCAPED]
    assert escaped.count("cuLaunchKernel") == 25
