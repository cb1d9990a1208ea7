"""The ledger and the verdict, on timelines whose critical path can be worked out by hand."""

import pytest
from explained import explain, per_step
from standin import CALL_COST, LATENCY, LAUNCH_COST, LOAD_COST
from support import kprobe, warning_kinds

SERIAL = """
    k = kernel("k", {kernel})
    for _ in range(30):
        work({host})
        run(k)
        sync()
"""


def test_host_work_a_kernel_and_a_sync(tmp_path):
    process = explain(tmp_path, SERIAL.format(host=200_000, kernel=100_000))
    assert per_step(process) == {
        "program": 200_000,
        "launch": LAUNCH_COST,
        "latency": LATENCY,
        "kernel": 100_000,
        "sync": CALL_COST,
    }
    assert process["replayed_ns"] == process["window_ns"]
    assert process["loop"]["native_step_ns"] == LAUNCH_COST + LATENCY + 100_000 + CALL_COST


@pytest.mark.parametrize(
    "host, kernel, verdict",
    [(200_000, 100_000, "host-bound"), (100_000, 100_000, "mixed"), (10_000, 100_000, "gpu-bound")],
)
def test_a_side_needs_sixty_percent(tmp_path, host, kernel, verdict):
    assert explain(tmp_path, SERIAL.format(host=host, kernel=kernel))["verdict"] == verdict


def test_work_that_overlaps_is_charged_to_the_slower_side_alone(tmp_path):
    body = SERIAL.replace("        sync()", "    sync()")
    slow_host = per_step(explain(tmp_path / "a", body.format(host=200_000, kernel=100_000)))
    assert slow_host["kernel"] * 29 == pytest.approx(100_000)  # only the last is on the path
    assert slow_host["launch"] == LAUNCH_COST
    assert per_step(explain(tmp_path / "b", body.format(host=50_000, kernel=100_000))) == {
        "kernel": 100_000
    }


def test_launches_that_block_on_a_full_queue_are_gpu_bound(tmp_path):
    body = """
        k = kernel("k", 100_000)
        for _ in range(5000):
            run(k)
        sync()
    """
    process = explain(tmp_path, body)
    assert process["kernels"][0]["call"]["median_ns"] > 90_000
    assert (process["verdict"], per_step(process)) == ("gpu-bound", {"kernel": 100_000})
    assert explain(tmp_path / "host", body, mode="host")["verdict"] == "unknown"


@pytest.mark.parametrize(
    "independent, join, kernel_ns",
    [
        (True, "", 300_000),
        (
            True,
            'call("cuEventRecord", event, one); call("cuStreamWaitEvent", two, event, 0)',
            400_000,
        ),
        (False, "run(tiny)", 401_000),  # the legacy stream orders the blocking ones
    ],
)
def test_streams_run_side_by_side_unless_something_orders_them(
    tmp_path, independent, join, kernel_ns
):
    body = f"""
        long, short, tiny = kernel("long", 300_000), kernel("short", 100_000), kernel("tiny")
        one, two = new_stream({independent}), new_stream({independent})
        event = create("cuEventCreate", 0)
        for _ in range(20):
            run(long, one)
            {join}
            run(short, two)
            sync()
    """
    process = explain(tmp_path, body)
    assert per_step(process)["kernel"] == kernel_ns
    assert process["replayed_ns"] == process["window_ns"]


def test_a_graph_is_walked_node_by_node(tmp_path):
    body = """
        k, stream = kernel("k", 20_000), new_stream()
        call("cuStreamBeginCapture_v2", stream, 0)
        for _ in range(10):
            run(k, stream)
        graph = end_capture(stream)
        for _ in range(20):
            call("cuGraphLaunch", graph, stream)
            sync(stream)
    """
    steps = per_step(explain(tmp_path, body))
    assert (steps["kernel"], steps["launch"]) == (200_000, LAUNCH_COST)


def test_spinning_on_a_poll_is_waiting(tmp_path):
    body = """
        k = kernel("k", 100_000)
        for _ in range(20):
            run(k)
            while status("cuStreamQuery", 0) == NOT_READY:
                work(3000)
    """
    process = explain(tmp_path, body)
    assert (process["verdict"], per_step(process)["kernel"]) == ("gpu-bound", 100_000)


def test_the_path_follows_work_handed_to_another_thread(tmp_path):
    body = """
        from concurrent.futures import ThreadPoolExecutor
        k, helper = kernel("k"), ThreadPoolExecutor(1)
        def backward():
            for _ in range(20):
                work(10_000)
                run(k)
        for _ in range(20):
            for _ in range(5):
                work(10_000)
                run(k)
            helper.submit(backward).result()
            sync()
    """
    process = explain(tmp_path, body)
    assert process["loop"]["steps"] == 20
    assert (per_step(process)["launch"], per_step(process)["program"]) == (
        25 * LAUNCH_COST,
        250_000,
    )


def test_a_thread_that_works_beside_the_main_one_is_not_on_the_path(tmp_path):
    body = """
        from concurrent.futures import ThreadPoolExecutor
        k, helper, side = kernel("k"), ThreadPoolExecutor(1), new_stream()
        for _ in range(20):
            work(50_000)
            helper.submit(run, k, side).result()
            work(50_000)
            run(k)
    """
    assert per_step(explain(tmp_path, body))["launch"] == LAUNCH_COST


def test_bulk_copies_and_what_they_wait_for_are_kept_apart(tmp_path):
    body = """
        k = kernel("k", 100_000)
        for _ in range(20):
            run(k)
            call("cuMemcpyDtoH_v2", host, data, 1 << 24)
    """
    process = explain(tmp_path, body)
    assert (process["verdict"], per_step(process)["kernel"]) == ("copy-bound", 100_000)


def test_the_probe_is_taken_out_of_the_account_that_it_inflated(tmp_path):
    costs = {"launch": 3000, "probe_launch": 1000}
    process = explain(tmp_path, SERIAL.format(host=20_000, kernel=10_000), costs=costs)
    assert per_step(process)["launch"] == 3000
    # Python is taken to spend a tenth of the next gap on refilling its caches.
    assert (per_step(process)["probe"], per_step(process)["program"]) == (1000 + 2000, 18_000)
    assert process["loop"]["untraced_step_ns"] == process["loop"]["step_ns"] - 3000
    assert process["costs"]["probe_launch"] == {"ns": 1000, "source": "calibration"}


def test_refilling_the_caches_does_not_grow_with_a_long_gap(tmp_path):
    costs = {"launch": 3000, "probe_launch": 1000}
    process = explain(tmp_path, SERIAL.format(host=900_000, kernel=10_000), costs=costs)
    assert per_step(process)["probe"] == pytest.approx(1000 + 3000, rel=0.05)


@pytest.mark.parametrize("kernel, waking", [(1_400_000, 800_000), (100_000_000, 3_000_000)])
def test_a_slow_wake_up_after_a_host_function_is_still_a_wait(tmp_path, kernel, waking):
    """As in JAX, whose threads sleep outside the driver until the device calls back."""
    body = f"""
        k, done = kernel("k", {kernel}), ctypes.CFUNCTYPE(None, c_uint64)(lambda _: None)
        for _ in range(20):
            run(k); call("cuLaunchHostFunc", 0, done, 0)
            work({kernel + waking})
    """
    process = explain(tmp_path, body)
    assert per_step(process)["kernel"] == kernel
    assert process["findings"][0]["rule"] == "sync-in-loop"


def test_a_mean_far_from_the_median_is_pointed_out(tmp_path):
    body = """
        k = kernel("k")
        for step in range(101):
            work(1_000_000 if step == 50 else 2000); run(k); sync(0)
    """
    explain(tmp_path, body)
    text = kprobe("report", tmp_path).stdout
    assert "steps of 10.0 µs" in text and "steps' mean, 20.0 µs" in text


def test_a_host_that_only_the_probe_holds_back_is_not_blamed(tmp_path):
    body = """
        k = kernel("k", 3000)
        for _ in range(300):
            run(k)
        sync()
    """
    process = explain(tmp_path, body, costs={"launch": 2000, "probe_launch": 2000})
    assert process["verdict"] == "gpu-bound"


@pytest.mark.parametrize("costs", [{"device": "Another GPU"}, {"probe_launch": "soon"}])
def test_a_calibration_that_does_not_fit_gives_way_to_marked_defaults(tmp_path, costs):
    process = explain(tmp_path, SERIAL.format(host=20_000, kernel=10_000), costs=costs)
    assert "uncalibrated" in warning_kinds(process)
    assert process["costs"]["probe_launch"]["source"] == "default"


@pytest.mark.parametrize(
    "body, verdict",
    [
        (SERIAL.format(host=200_000, kernel=10_000), "host-bound"),
        (SERIAL.format(host=10_000, kernel=200_000), "unknown"),
        # The host works 70% of the time, but all of it behind a running kernel.
        (
            SERIAL.format(host=0, kernel=1_000_000).replace("sync()", "work(700_000); sync()"),
            "unknown",
        ),
        # Nothing in the loop waits, and the backlog shows only after it.
        (SERIAL.format(host=10_000, kernel=200_000).replace("        sync", "    sync"), "unknown"),
        (
            SERIAL.format(host=200_000, kernel=10_000).replace("        sync", "    sync"),
            "host-bound",
        ),
        (SERIAL.format(host=200_000, kernel=10_000).replace("sync()", ""), "unknown"),
    ],
)
def test_host_mode_says_what_can_be_known_and_no_more(tmp_path, body, verdict):
    process = explain(tmp_path, body, mode="host")
    assert process["verdict"] == verdict
    assert process["ledger_ns"]["kernel"] == 0
    assert process["loop"]["native_step_ns"] is None
    assert all(finding["speedup"] is None for finding in process["findings"])


def test_steps_that_lost_a_device_time_leave_the_window(tmp_path):
    process = explain(tmp_path, SERIAL.format(host=200_000, kernel=100_000), faults="drops")
    assert (process["loop"]["steps"], process["window_steps"]) == (30, 26)
    assert (per_step(process)["kernel"], per_step(process)["program"]) == (100_000, 200_000)


def test_skewed_clocks_leave_no_hole_in_the_path(tmp_path):
    process = explain(tmp_path, SERIAL.format(host=10_000, kernel=200_000), faults="skew")
    assert process["verdict"] == "gpu-bound"
    assert process["replayed_ns"] == process["window_ns"]


def test_lazy_loading_is_not_a_slow_launch(tmp_path):
    body = SERIAL.format(host=20_000, kernel=10_000)
    eager = explain(tmp_path / "eager", body, "--whole")["ledger_ns"]
    lazy = explain(tmp_path / "lazy", body, "--whole", faults="lazy-loading")["ledger_ns"]
    assert lazy.pop("compile") >= eager.pop("compile") + LOAD_COST
    assert lazy == eager


def test_a_run_that_is_mostly_loading_is_startup(tmp_path):
    assert explain(tmp_path, 'run(kernel("k"))\nsync()')["verdict"] == "startup"
    long_kernel = 'run(kernel("k", 5_000_000))\nsync()'
    assert explain(tmp_path / "long", long_kernel)["verdict"] == "gpu-bound"
