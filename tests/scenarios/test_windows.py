"""When auto mode times the device."""

import kpt
import pytest
from standin import ATTACH_COST, DETACH_COST
from windowed import (
    FIRST_WINDOW,
    GRAPH,
    nodes_of_replays,
    openings,
    record_auto,
    repeat,
    repeat_in_c,
    stretches,
    windows,
)


def test_regular_windows_are_the_first_operations_then_a_share(tmp_path):
    trace = record_auto(tmp_path, repeat(105_000), KPROBE_TIMED_PERCENT=5)
    lengths = [length for _, length in stretches(trace)]
    assert lengths[:-1] == [FIRST_WINDOW, 8000, *[2048, 19 * 2048] * 2, 2048]
    assert sum(lengths) == 105_000

    timed = {operation.correlation for operation in trace.operations}
    for call in trace.calls:
        if call.name == "cuLaunchKernel":
            assert kpt.level_at(trace, call.start) == (
                kpt.TIMED if call.correlation in timed else kpt.RESTING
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
    body = repeat(21_000) + "\nfor _ in range(1000): work(10_000_000); launch(k)\nsync()"
    timed, length = stretches(record_auto(tmp_path, body, KPROBE_TIMED_PERCENT=percent))[-1]
    assert timed and length >= 300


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
def test_program_that_stays_the_same_gets_no_early_window(tmp_path, step):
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
def test_new_pattern_gets_a_window_at_once(tmp_path, step, noticed):
    """Each is noticed at the end of the batch of 128 calls that shows it."""
    lengths = [length for _, length in stretches(record_auto(tmp_path, loop(60_000, step)))]
    assert lengths[:2] == [FIRST_WINDOW, noticed - FIRST_WINDOW] and lengths[2] >= 2048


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


@pytest.mark.parametrize(("duration", "noticed"), [(105_000, False), (130_000, True)])
def test_longer_waits_are_a_change(tmp_path, duration, noticed):
    change = f"status('standin_set_duration', k, 100_000 if i < 21_000 else {duration})"
    trace = record_auto(tmp_path, loop(62_000, f"{change}; launch(k); sync()"))
    assert openings(trace)[0].scheduled != noticed


def test_windows_recur_at_a_hundredth_of_the_run_and_then_ever_more_rarely(tmp_path):
    trace = record_auto(tmp_path, f"init(); k = kernel('k', 400_000); {repeat_in_c(300_000)}")
    starts = [switch.start for switch in openings(trace)]
    rests = [later - earlier for earlier, later in zip(starts, starts[1:])]
    assert all(switch.scheduled for switch in openings(trace)) and len(rests) >= 3
    assert min(rests) > 100 * (ATTACH_COST + DETACH_COST) and rests[-1] > 1.2 * rests[0]
    pauses = sum(switch.duration for switch in trace.switches if switch.detached)
    assert pauses + len(starts) * ATTACH_COST < 0.015 * 300_000 * 400_000


def test_program_that_keeps_changing_gets_three_windows_and_then_must_pay(tmp_path):
    trace = record_auto(tmp_path, loop(200_000, "launch(k, grid=(i // 12_000 + 1, 1, 1))"))
    assert [switch.scheduled for switch in openings(trace)] == [0, 0]


def test_idle_time_earns_no_window(tmp_path):
    body = repeat(12_000, "launch(k); i % 10 or work(10**9)")
    assert windows(record_auto(tmp_path, body)) == [FIRST_WINDOW]


def test_tidying_up_is_no_new_phase(tmp_path):
    body = (
        repeat(20_000)
        + "\nfor block in [device(8) for _ in range(500)]: call('cuMemFree_v2', block)"
    )
    assert openings(record_auto(tmp_path, body)) == []


def test_first_window_outlasts_start_up(tmp_path):
    body = loop(40_000, "launch(k, grid=(min(i // 100 + 1, 91), 1, 1))")
    assert windows(record_auto(tmp_path, body)) == [3 * 9001]


def test_window_ends_though_the_program_never_settles(tmp_path):
    body = loop(160_000, "launch(k, grid=(i // 100 + 1, 1, 1))")
    first, second, _ = windows(record_auto(tmp_path, body))
    assert 50_000 < first <= 150_000 and 10_000 < second <= 30_000


def test_a_graph_counts_as_many_operations(tmp_path):
    body = """
    graph = make_graph(5)
    for _ in range(1000):
        call("cuGraphLaunch", graph, stream)
    sync()
    """
    assert nodes_of_replays(record_auto(tmp_path, GRAPH + body)) == [5] * 313 + [0] * 687
