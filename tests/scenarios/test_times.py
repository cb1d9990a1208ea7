"""Under the virtual clock every time in a report can be worked out beforehand."""

import kpt
from standin import CALL_COST, LATENCY, LAUNCH_COST, LOAD_COST, record_script
from support import warning_kinds

HUNDRED_LAUNCHES = """
    init()
    k = kernel("k")
    for _ in range(100):
        launch(k)
    sync()
"""


def percentiles(spread):
    return spread["median_ns"], spread["p90_ns"], spread["p99_ns"]


def test_durations_latencies_and_gaps(tmp_path):
    body = """
        init()
        k = kernel("k")
        for step in range(100):
            status("standin_set_duration", k, 1000 * (step * 37 % 100 + 1))
            work(7000)
            launch(k)
            work(500)
            sync()
    """
    process = record_script(tmp_path, body).report()
    (kernel,) = process["kernels"]
    total = 1000 * sum(range(1, 101))
    assert percentiles(kernel["duration"]) == (50_000, 90_000, 99_000)
    assert (kernel["total_ns"], kernel["median_ns"]) == (total, 50_000)
    assert percentiles(kernel["call"]) == (LAUNCH_COST,) * 3
    assert percentiles(kernel["to_start"]) == (LAUNCH_COST + LATENCY,) * 3
    assert percentiles(kernel["queued"]) == (LATENCY,) * 3
    assert percentiles(process["between_calls"]) == (500, 7000, 7000)
    idle = 99 * (CALL_COST + 7000 + LAUNCH_COST + LATENCY)
    assert process["gpu"] == {
        "estimated": False,
        "kernel_ns": total,
        "busy_ns": total,
        "span_ns": total + idle,
    }


def test_time_to_start_counts_only_on_an_idle_stream(tmp_path):
    body = """
        init()
        k = kernel("k", 100_000)
        for _ in range(11):
            launch(k)
        sync()
    """
    (kernel,) = record_script(tmp_path, body).report()["kernels"]
    assert (kernel["to_start"]["count"], kernel["queued"]["count"]) == (1, 11)
    assert kernel["queued"]["median_ns"] == LATENCY + 5 * (100_000 - LAUNCH_COST)


def test_overlapping_kernels_are_busy_once(tmp_path):
    body = """
        init()
        k, streams = kernel("k", 100_000), [new_stream(), new_stream()]
        for stream in streams:
            launch(k, stream)
        sync()
    """
    busy = 100_000 + LAUNCH_COST
    gpu = record_script(tmp_path, body).report()["gpu"]
    assert gpu.pop("estimated") is False
    assert gpu == {"kernel_ns": 200_000, "busy_ns": busy, "span_ns": busy}


def test_host_mode_leaves_device_times_unknown(tmp_path):
    process = record_script(tmp_path, HUNDRED_LAUNCHES, mode="host").report()
    (kernel,) = process["kernels"]
    assert kernel["call"]["total_ns"] == 100 * LAUNCH_COST
    assert kernel["median_ns"] is kernel["to_start"] is process["gpu"]["busy_ns"] is None


def test_every_251st_call_is_sampled_also_round_the_ring(tmp_path):
    body = "init(); k = kernel('k')\nfor _ in range(70_000): launch(k)"
    trace = record_script(tmp_path, body, mode="host", virtual=False).records()
    samples = [overhead for overhead in trace.overheads if overhead.kind == kpt.SAMPLE]
    assert [s.start for s in samples] == [c.start + c.duration for c in trace.calls[250::251]]
    for sample, following in zip(samples, trace.calls[251::251]):
        assert 0 < sample.duration <= following.start - sample.start


def test_overheads_are_kept_by_kind_and_thread(tmp_path):
    body = """
        init()
        k = kernel("k", 10_000_000)
        for _ in range(1024 + 3):
            launch(k)
        sync()
    """
    trace = record_script(tmp_path, body, faults="lazy-loading").records()
    assert sum(o.kind == kpt.SAMPLE for o in trace.overheads) == len(trace.calls) // 251
    from_cupti = (o for o in trace.overheads if o.kind not in (kpt.PROBE, kpt.SAMPLE))
    overheads = sorted(from_cupti, key=lambda o: o.start)
    assert [o.kind for o in overheads] == [kpt.JIT, kpt.LAZY_LOAD] + [kpt.QUEUE_FULL] * 3
    assert overheads[1].duration == LOAD_COST
    assert overheads[-1].duration == 10_000_000 - LAUNCH_COST
    assert {o.thread for o in overheads} == {trace.calls[0].thread}


def test_dropped_records_are_counted(tmp_path):
    process = record_script(tmp_path, HUNDRED_LAUNCHES, faults="drops").report()
    assert process["dropped"] == 10
    assert (process["counts"]["launches"], process["counts"]["kernels"]) == (100, 90)
    assert "dropped" in warning_kinds(process)


def test_records_without_times_are_left_out(tmp_path):
    process = record_script(tmp_path, HUNDRED_LAUNCHES, faults="zero-times").report()
    assert (process["counts"]["kernels"], process["gpu"]["kernel_ns"]) == (90, 90_000)
    assert "untimed-operations" in warning_kinds(process)


def test_work_still_running_at_exit_is_pointed_out(tmp_path):
    process = record_script(tmp_path, "init(); launch(kernel('k', 10**9))").report()
    assert process["counts"]["launches"] == 1
    assert "untimed-operations" in warning_kinds(process)


def test_clock_skew_is_reported(tmp_path):
    process = record_script(tmp_path, HUNDRED_LAUNCHES, faults="skew").report()
    (warning,) = [each for each in process["warnings"] if each["kind"] == "clock-skew"]
    # Of the 8 µs, causality shows what exceeds the time from a call to its kernel's start.
    assert f"at least {(8000 - LAUNCH_COST - LATENCY) / 1000:.2f} µs" in warning["message"]


def test_on_the_real_clock_calls_lie_between_the_programs_own_readings(tmp_path):
    body = """
        import time
        init()
        k, readings = kernel("k", 0), []
        for _ in range(50_000):
            readings.append(time.monotonic_ns())
            launch(k)
        print(*readings, time.monotonic_ns())
    """
    recording = record_script(tmp_path, body, mode="host", virtual=False)
    readings = list(map(int, recording.stdout.split()))
    launches = [call for call in recording.records().calls if "Launch" in call.name]
    assert len(launches) == 50_000
    slack = 500  # for the recorder's extrapolation between readings of the clock
    for before, call, after in zip(readings, launches, readings[1:]):
        assert before - slack <= call.start <= call.start + call.duration <= after + slack
