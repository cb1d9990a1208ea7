"""Reports on traces whose device was timed in windows, or whose recording paused."""

import csv

import pytest
from explained import explain, findings, per_step
from generated import finding_at, generate, text_of
from standin import CALL_COST, DETACH_COST, LATENCY, LAUNCH_COST, PROGRAMS
from support import kprobe, report, warning_kinds


def explain_auto(directory, body, *arguments):
    return explain(directory, body, *arguments, mode="auto")


@pytest.mark.parametrize("drift", [0, 30])
def test_the_cost_of_timing_comes_from_the_run_itself(tmp_path, drift):
    """The calibration knows under a quarter of what timing costs this program."""
    truth = generate(tmp_path, steps=4300, windows=1, drift=drift)
    process = report(tmp_path)
    assert process["costs"]["probe_launch"]["source"] == "trace"
    assert process["costs"]["probe_launch"]["ns"] == pytest.approx(2400, rel=0.05)
    assert process["loop"]["untraced_step_ns"] == pytest.approx(truth["untraced_step_ns"], rel=0.01)
    assert process["kernels"][0]["untraced_call_ns"] == pytest.approx(4000, rel=0.02 + drift / 200)
    if not drift:
        assert per_step(process)["probe"] == pytest.approx(100 * (2400 + 600), rel=0.03)


@pytest.mark.parametrize("steps, resting", [(150, 100), (700, 100), (1500, 400)])
def test_cupti_rests_more_lightly_until_a_second_window(tmp_path, steps, resting):
    generate(tmp_path, steps=steps, windows=1)
    assert report(tmp_path)["costs"]["resting_launch"]["ns"] == resting


def test_device_totals_are_estimated_and_marked(tmp_path):
    truth = generate(tmp_path, steps=2000, windows=1)
    process = report(tmp_path)
    counts = process["counts"]
    assert counts["launches"] == sum(kernel["count"] for kernel in process["kernels"]) == 200_000
    assert counts["kernels"] + counts["copies"] + counts["between_windows"] == 202_000
    assert counts["kernels"] < 25_000
    assert process["gpu"]["estimated"] and process["window_sampled"]
    assert process["gpu"]["kernel_ns"] == pytest.approx(truth["kernel_ns"], rel=0.01)
    assert process["gpu"]["busy_ns"] == pytest.approx(truth["kernel_ns"] + 2000 * 1000, rel=0.01)
    assert all(kernel["estimated"] for kernel in process["kernels"])
    assert warning_kinds(process) == []
    text = text_of(tmp_path)
    assert "busy ~" in text and f"from {process['window_steps']} timed steps" in text


@pytest.mark.parametrize("step", [190, 1000], ids=["in-a-window", "between-windows"])
@pytest.mark.parametrize(
    "event, rule, line", [("stall", "host-stall", 10), ("compile", "recompile", 40)]
)
def test_a_rare_event_counts_once_wherever_it_falls(tmp_path, event, rule, line, step):
    generate(tmp_path / "fixed", steps=1500, windows=1)
    generate(tmp_path / "slow", steps=1500, windows=1, **{event: 10**9, f"{event}_step": step})
    fixed, slow = report(tmp_path / "fixed"), report(tmp_path / "slow")
    gain = slow["gpu"]["span_ns"] / fixed["gpu"]["span_ns"]
    assert finding_at(slow, rule, line)["speedup"] == pytest.approx(gain, rel=0.02)
    assert per_step(slow)["program"] == pytest.approx(per_step(fixed)["program"], rel=0.02)


def test_a_stall_that_queued_work_hides_is_no_finding(tmp_path):
    settings = {"steps": 600, "windows": 1, "kernel": 2_000_000, "reads": 0}
    generate(tmp_path, **settings, stall=2 * 10**9, stall_step=400)
    process = report(tmp_path)
    assert "host-stall" not in [finding["rule"] for finding in process["findings"]]


def test_behind_a_full_queue_only_steps_clear_of_untimed_work_count(tmp_path):
    generate(tmp_path, steps=2000, windows=1, kernel=50_000, reads=0)
    process = report(tmp_path)
    assert process["verdict"] == "gpu-bound"
    assert process["loop"]["untraced_step_ns"] == pytest.approx(100 * 50_032, rel=0.001)
    assert process["ledger_ns"]["kernel"] == process["window_ns"] == process["replayed_ns"]
    assert all(
        kernel["to_start"] is None
        for kernel in process["kernels"][1:]
        if kernel["name"] != "layer_0"
    )


def test_auto_explains_a_recording_as_full_does(tmp_path):
    body = """
        k = kernel("k", 20_000)
        for step in range(2500):
            if step == 1500: work(300_000_000)
            for _ in range(9): work(9000); run(k)
            call("cuMemcpyDtoH_v2", host, data, 4)
    """
    full, auto = explain(tmp_path / "full", body), explain_auto(tmp_path / "auto", body)
    assert auto["window_steps"] < full["window_steps"] * 0.6
    for key in "steps", "step_ns", "untraced_step_ns", "native_step_ns", "startup_ns":
        assert auto["loop"][key] == full["loop"][key]
    assert auto["gpu"]["kernel_ns"] == full["gpu"]["kernel_ns"]
    assert auto["gpu"]["span_ns"] == pytest.approx(full["gpu"]["span_ns"] + DETACH_COST, rel=0.001)
    expected = [
        (*found[:2], pytest.approx(found[2], rel=0.03))
        for found in findings(full, tmp_path / "full")
    ]
    assert findings(auto, tmp_path / "auto") == expected
    assert "host-stall" in [found[0] for found in expected]
    assert warning_kinds(auto) == []


def test_small_stalls_in_the_window_do_not_hide_a_large_one_outside(tmp_path):
    body = """
        k = kernel("k")
        for step in range(2000):
            if step > 200 and step % 97 == 50: work(2_000_000)
            if step == 1500: work(2 * 10**9)
            for _ in range(9): work(9000); run(k)
            sync(0)
    """
    process = explain_auto(tmp_path, body)
    (gain,) = [found[2] for found in findings(process, tmp_path) if found[0] == "host-stall"]
    without = 2000 * process["loop"]["step_ns"]
    assert gain == pytest.approx(process["gpu"]["span_ns"] / without, rel=0.05)


def test_steps_of_two_lengths_are_not_taken_for_the_cost_of_timing(tmp_path):
    """The median is the longer one in the window, and the shorter one after it."""
    body = """
        k = kernel("k")
        for step in range(420):
            for _ in range(50): work(9000); run(k)
            work(1_000_000 * (step % 2 or step == 100)); sync(0)
    """
    process = explain_auto(tmp_path, body)
    assert process["ledger_ns"]["probe"] < 0.02 * process["window_ns"]


def test_a_graph_made_anew_in_each_step_is_still_explained(tmp_path):
    body = """
        stream, k = new_stream(), kernel("k", 30_000)
        for step in range(300):
            call("cuStreamBeginCapture_v2", stream, 0); run(k, stream)
            call("cuGraphLaunch", end_capture(stream), stream)
            for _ in range(50): run(k, stream)
            sync(stream)
    """
    process = explain(tmp_path, body, mode="auto", KPROBE_TIMED_PERCENT=5)
    assert process["window_sampled"] and process["verdict"] == "gpu-bound"
    assert per_step(process)["kernel"] == 51 * 30_000


def test_graphs_are_estimated_from_the_replays_in_windows(tmp_path):
    body = """
        stream = new_stream()
        call("cuStreamBeginCapture_v2", stream, 0)
        for name in "aab": run(kernel(name, 30_000), stream)
        graph = end_capture(stream)
        for step in range(1000):
            call("cuGraphLaunch", graph, stream); sync(stream)
    """
    process = explain_auto(tmp_path, body)
    assert process["verdict"] == "gpu-bound" and process["window_steps"] >= 290
    assert per_step(process)["kernel"] == 90_000
    assert process["gpu"]["estimated"] and process["gpu"]["kernel_ns"] == 1000 * 90_000
    assert [(k["name"], k["count"], k["total_ns"]) for k in process["kernels"]] == [
        ("a", 2000, 2000 * 30_000),
        ("b", 1000, 1000 * 30_000),
    ]
    assert (process["graphs"][0]["count"], process["graphs"][0]["total_ns"]) == (
        1000,
        1000 * 90_000,
    )
    assert "~2,000" in text_of(tmp_path)


@pytest.mark.parametrize("in_graph", [False, True], ids=["launched", "in-a-graph"])
def test_kernel_that_slows_down_unnoticed_is_seen_in_later_windows(tmp_path, in_graph):
    body = f"""
        stream, k = new_stream(), kernel("k", 2000)
        def make_graph():
            call("cuStreamBeginCapture_v2", stream, 0); run(k, stream)
            return end_capture(stream)
        graph = make_graph()
        for step in range(20_000):
            if step == 4000:
                status("standin_set_duration", k, 40_000)
                ctypes.memmove(graph, make_graph(), 16)  # as an update would
            if {in_graph}: call("cuGraphLaunch", graph, stream)
            else: run(k, stream); work(100_000); run(k, stream); work(100_000); run(k, stream)
            work(500_000); sync(stream)
    """
    process = explain_auto(tmp_path, body)
    (kernel,) = process["kernels"]
    assert kernel["median_ns"] == pytest.approx(40_000, rel=0.003)
    # The windows are a quarter of this run apart, and the change is put half way between two.
    slow = (kernel["total_ns"] / kernel["count"] - 2000) / (40_000 - 2000)
    assert slow == pytest.approx(0.8, abs=0.125)
    in_step = process["window_busy_ns"] / process["window_steps"] / (1 if in_graph else 3)
    assert (in_step - 2000) / (40_000 - 2000) == pytest.approx(slow, abs=0.05)
    assert [graph["median_ns"] for graph in process["graphs"]] == [kernel["median_ns"]] * in_graph


@pytest.mark.parametrize("arguments", [(), ("--range", "step")], ids=["loop", "ranges"])
def test_attaching_is_in_no_step_no_gap_and_no_stall(tmp_path, arguments):
    body = """
        import os
        nvtx, k = ctypes.CDLL(os.environ["RANGES"]), kernel("k")
        for step in range(4000):
            nvtx.push(b"step")
            for _ in range(7): work(9000); run(k)
            sync(0); nvtx.pop()
    """
    options = {"KPROBE_TIMED_PERCENT": 50, "RANGES": PROGRAMS / "libmarks.so"}
    process = explain(tmp_path, body, *arguments, mode="auto", **options)
    assert process["window_ns"] == process["window_steps"] * process["loop"]["step_ns"]
    assert process["between_calls"]["total_ns"] == 28_000 * 9000
    assert not {"host-stall", "recompile"} & {finding["rule"] for finding in process["findings"]}
    assert process["costs"]["resting_launch"]["ns"] == 0
    steps = kprobe("report", tmp_path, *arguments, "--format", "csv", "--table", "steps").stdout
    lengths = [int(row["step_ns"]) for row in csv.DictReader(steps.splitlines())]
    assert len(lengths) > 3950 and max(lengths) == process["loop"]["step_ns"]


@pytest.mark.parametrize("arguments", [(), ("--whole",)], ids=["steps", "whole"])
def test_a_pause_is_neither_a_step_nor_a_stall(tmp_path, arguments):
    body = """
        k = kernel("k", 20_000)
        for step in range(90):
            if step % 30 == 0: call("cuProfilerStart")
            work(10_000); run(k); sync(0)
            if step % 30 == 19: call("cuProfilerStop"); work(10**9)
    """
    process = explain(tmp_path, body, *arguments, KPROBE_PROFILER_API=1)
    step = 10_000 + LAUNCH_COST + LATENCY + 20_000 + CALL_COST
    assert process["counts"]["launches"] == 60
    assert 55 * step <= process["window_ns"] <= 61 * step
    assert process["replayed_ns"] == process["window_ns"]
    assert process["between_calls"]["total_ns"] <= 61 * 10_000
    assert "host-stall" not in [finding["rule"] for finding in process["findings"]]
