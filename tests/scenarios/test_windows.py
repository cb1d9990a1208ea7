"""Auto mode: every call, and device times in windows."""

from itertools import groupby

import kpt
import pytest
from standin import PROGRAMS, record, record_script
from support import warning_kinds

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
    return record_script(directory, body, mode="auto", **options).records()


def stretches(trace):
    """(timed, launches) for each run of launches that all have, or all lack, a device time."""
    timed = {operation.correlation for operation in trace.operations}
    runs = groupby(c.correlation in timed for c in trace.calls if c.name == "cuLaunchKernel")
    return [(is_timed, len(list(run))) for is_timed, run in runs]


def windows(trace):
    return [length for timed, length in stretches(trace) if timed]


def repeat(launches, step="launch(k)"):
    return f"init(); k = kernel('k')\nfor i in range({launches}): {step}\nsync()"


def test_first_operations_then_a_twentieth(tmp_path):
    trace = record_auto(tmp_path, repeat(105_000))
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
    assert windows(record_auto(tmp_path, body))[1] >= 1024 + 5 * 3000


def test_program_that_slows_down_is_timed_again_soon(tmp_path):
    body = repeat(21_000) + "\nfor _ in range(100): work(10_000_000); launch(k)\nsync()"
    timed, length = stretches(record_auto(tmp_path, body))[-1]
    assert timed and length >= 80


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


def test_timing_ends_for_good_after_a_budget_of_replays(tmp_path):
    body = """
    graph = make_graph(2)
    for step in range(34_000):
        if step == 33_000:
            call("cuProfilerStop")
            graph = make_graph(2)
            call("cuProfilerStart")
        call("cuGraphLaunch", graph, stream)
        sync(stream)
    """
    recording = record_script(tmp_path, GRAPH + body, mode="auto")
    trace, process = recording.records(), recording.report()
    assert [bool(found) for found in replay_kinds(trace)[4:]] == [True] * 32_764 + [False] * 1232
    assert [switch.level for switch in trace.switches[-3:]] == [kpt.CALLS, kpt.PAUSED, kpt.CALLS]
    assert recording.stderr.count("host calls only from here on") == 1
    assert "graph-budget" in warning_kinds(process)
    assert process["window_steps"] > 1000 and not process["ledger_ns"]["unattributed"]
    assert process["ledger_ns"]["kernel"] == 2000 * process["window_steps"]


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
    recording = record(command, tmp_path, "auto", virtual=False, KPROBE_TIMED_PERCENT=50)
    assert len(recording.records().switches) > 2


def test_code_that_starts_to_bypass_the_shim_between_windows_is_seen(tmp_path):
    plugin = f"ctypes.CDLL('{PROGRAMS}/libplugin.so', os.RTLD_DEEPBIND).main()"
    trace = record_auto(tmp_path, f"import os\n{repeat(FIRST_WINDOW + 10)}\n{plugin}")
    escaped = [call.name for call in trace.calls if call.flags & kpt.ESCAPED]
    assert escaped.count("cuLaunchKernel") == 25
