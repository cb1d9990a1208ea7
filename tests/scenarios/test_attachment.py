"""Attaching CUPTI for a window, and detaching it.

The stand-in CUPTI crashes wherever the real one may hang or crash, so each program here also shows
that neither was done at a bad moment.
"""

import kpt
import pytest
from standin import PROGRAMS, record, record_script
from support import warning_kinds
from windowed import (
    FIRST_WINDOW,
    GRAPH,
    nodes_of_replays,
    openings,
    record_auto,
    repeat,
    repeat_in_c,
    stretches,
)

TIMING, RESTING, AWAY = (kpt.TIMED, 0), (kpt.RESTING, 0), (kpt.RESTING, 1)
HOUR = 3600 * 10**9


def states(trace):
    """A try in vain is recorded as a switch that changes nothing, and left out here."""
    found = [(switch.level, switch.detached) for switch in trace.switches]
    return [state for before, state in zip([None, *found], found) if state != before]


@pytest.mark.parametrize("faults", ["", "cupti-12.9", "cupti-13.5"])
def test_each_window_has_an_attachment_and_every_kernel_its_call(tmp_path, faults):
    body = repeat(23_000)
    recording = record_script(tmp_path, body, mode="auto", faults=faults, KPROBE_TIMED_PERCENT=50)
    trace, process = recording.records(), recording.report()
    assert states(trace) == [TIMING, AWAY, TIMING, AWAY, TIMING]
    assert len({operation.correlation for operation in trace.operations}) == 10_000 + 2048 + 904
    assert process["counts"]["kernels"] == len(trace.operations)
    assert set(warning_kinds(process)) <= {"uncalibrated"} and not process["dropped"]


@pytest.mark.parametrize(
    ("faults", "prelude"),
    [
        ("cupti-12.4", ""),
        ("two-devices", ""),
        ("cuptiFinalize", ""),
        ("", "init(); create('cuCtxCreate_v2', 0, 0)\n"),
    ],
    ids=["old-cupti", "two-devices", "refused", "two-contexts"],
)
def test_where_detaching_is_not_safe_timing_is_only_turned_off(tmp_path, faults, prelude):
    trace = record_auto(tmp_path, prelude + repeat(21_000), faults=faults, KPROBE_TIMED_PERCENT=50)
    assert states(trace) == [TIMING, RESTING, TIMING, RESTING]
    assert [length for _, length in stretches(trace)] == [FIRST_WINDOW, 8000, 2048, 952]


def test_context_that_has_ended_is_no_obstacle(tmp_path):
    prelude = "init(); call('cuCtxDestroy_v2', create('cuCtxCreate_v2', 0, 0))\n"
    assert states(record_auto(tmp_path, prelude + repeat(11_000))) == [TIMING, AWAY]


def test_kernel_that_outlasts_the_window_puts_off_detaching_until_it_has_ended(tmp_path):
    body = f"""
    {repeat_in_c(9900)}
    launch(kernel("spin", {HOUR}), new_stream())
    for _ in range(500):
        launch(k, stream); sync(stream)
    sync()
    """
    trace = record_auto(tmp_path, GRAPH + body, KPROBE_TIMED_PERCENT=0)
    assert states(trace) == [TIMING, RESTING, AWAY]
    assert trace.switches[-1].start - trace.switches[0].start > HOUR


def test_kernel_that_is_running_puts_off_attaching(tmp_path):
    body = f"""
    {repeat_in_c(17_900)}
    launch(kernel("spin", {HOUR}), new_stream())
    for _ in range(500):
        launch(k, stream); sync(stream)
    sync()
    {repeat_in_c(3000)}
    """
    trace = record_auto(tmp_path, GRAPH + body, KPROBE_TIMED_PERCENT=5)
    assert states(trace) == [TIMING, AWAY, TIMING, AWAY]
    assert [length for _, length in stretches(trace)] == [FIRST_WINDOW, 8401, 2048, 952]
    assert sum(switch.duration for switch in trace.switches) < 40_000_000


@pytest.mark.parametrize(("pause", "end"), [(0, AWAY), (10**8, RESTING)], ids=["soon", "never"])
def test_graph_is_not_launched_untimed_before_detaching(tmp_path, pause, end):
    """So its window goes on while the device is busy, or else CUPTI stays for good."""
    body = f"""
    graph = make_graph(1)
    launch(kernel("spin", {HOUR}), new_stream())
    for _ in range(900):
        call("cuGraphLaunch", graph, stream); sync(stream); work({pause})
    sync()
    call("cuGraphLaunch", graph, stream)
    """
    trace = record_auto(tmp_path, GRAPH + body, KPROBE_TIMED_PERCENT=0)
    assert states(trace) == [TIMING, end]
    assert sum(nodes_of_replays(trace)) in (range(350, 700) if pause else [900])


def test_pause_detaches_and_a_graph_made_in_it_is_timed_after_it(tmp_path):
    body = """
    graph = make_graph(5)
    call("cuGraphLaunch", graph, stream)
    call("cuProfilerStart")
    for _ in range(3):
        call("cuGraphLaunch", graph, stream)
    sync()
    """
    trace = record_auto(tmp_path, GRAPH + body, KPROBE_PROFILER_API=1)
    assert states(trace) == [(kpt.PAUSED, 1), TIMING]
    assert nodes_of_replays(trace) == [5, 5, 5] and len(trace.operations) == 15


@pytest.mark.parametrize(
    ("prelude", "options", "warned"),
    [
        ("make_graph(1)", {}, False),
        ("make_graph(1)", {"faults": "two-devices"}, True),
        ("make_graph(1); call('cuProfilerStop')", {"faults": "two-devices"}, True),
        ("make_graph(1)", {"faults": "two-devices cupti-13.5"}, False),
        ("make_graph(1)", {"faults": "two-devices cupti-12.9"}, False),
        ("pass", {"faults": "two-devices"}, False),
    ],
    ids=["detached", "attached", "paused", "later", "earlier", "no-graph"],
)
def test_the_user_is_told_what_a_cupti_that_must_stay_keeps(tmp_path, prelude, options, warned):
    body = f"{GRAPH}    {prelude}; {repeat_in_c(2_200_000)}"
    recording = record_script(tmp_path, body, mode="auto", KPROBE_TIMED_PERCENT=0, **options)
    assert recording.stderr.count("64 MiB so far") == warned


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
    trace = record_auto(tmp_path, GRAPH + body, KPROBE_TIMED_PERCENT=0)
    assert stretches(trace) == [(True, FIRST_WINDOW + 9), (False, 1)]


def test_no_switch_while_another_thread_launches(tmp_path):
    command = [PROGRAMS / "threads", 1, 8, 10_000]

    def switches(directory):
        directory.mkdir()
        recording = record(command, directory, "auto", virtual=False, KPROBE_TIMED_PERCENT=50)
        return states(recording.records())

    # On a busy machine the threads may never all be out of the driver in so short a run.
    assert any(switches(tmp_path / str(attempt)).count(AWAY) > 1 for attempt in range(20))


@pytest.mark.parametrize(("before", "escaped"), [(10, 25), (FIRST_WINDOW + 10, 0)])
def test_plugin_that_is_bound_past_the_shim_loses_no_call(tmp_path, before, escaped):
    """In a window CUPTI reports its calls, and has to stay. Between windows it is rebound."""
    plugin = f"ctypes.CDLL('{PROGRAMS}/libplugin.so', os.RTLD_DEEPBIND).main()"
    trace = record_auto(tmp_path, f"import os\n{repeat(before)}\n{plugin}\n{repeat(11_000)}")
    launches = [call for call in trace.calls if call.name == "cuLaunchKernel"]
    assert len(launches) == before + 25 + 11_000
    assert sum(bool(call.flags & kpt.ESCAPED) for call in launches) == escaped
    assert (AWAY in states(trace)) == (not escaped)


@pytest.mark.parametrize("leaves", [False, True])
def test_one_thread_does_the_attaching_for_as_long_as_it_is_there(tmp_path, leaves):
    body = f"""
    from concurrent.futures import ThreadPoolExecutor
    init(); k = kernel("k")
    threads = [ThreadPoolExecutor(1) for _ in range(7)]
    for turn in range(700):
        thread = threads[turn // 100 if {leaves} else turn % 7]
        thread.submit(lambda: [(launch(k), work(40_000)) for _ in range(100)]).result()
    """
    windows = openings(record_auto(tmp_path, body, KPROBE_TIMED_PERCENT=50))
    attachers = {switch.thread for switch in windows}
    assert len(windows) >= 3 and (len(attachers) > 1) == leaves
