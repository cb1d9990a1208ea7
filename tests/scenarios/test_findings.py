"""Each rule, with its gain checked by recording the fixed script too, and known misdiagnoses."""

import pytest
from explained import explain, findings
from support import RECORDINGS, kprobe, report

READ = 'call("cuMemcpyDtoH_v2", host, data, 4)'
UPLOAD = 'call("cuMemcpyHtoD_v2", data, host, 1 << 22)'


def loop(*lines, kernel=100_000, steps=40):
    body = "".join(f"    {line}\n" for line in lines)
    return f'k = kernel("k", {kernel})\nfor step in range({steps}):\n{body}sync()\n'


def worthwhile(process, directory):
    return [found for found in findings(process, directory) if (found[2] or 2) >= 1.05]


@pytest.mark.parametrize(
    "rule, kept, culprit",
    [
        ("scalar-access", ["work(80_000)", "run(k)"], [READ]),
        ("sync-in-loop", ["work(80_000)", "run(k)"], ["sync(0)"]),
        (
            "alloc-in-loop",
            ["work(80_000)", "run(k)"],
            ["p = device(64_000)", 'call("cuMemFree_v2", p)'],
        ),
        ("recompile", ["run(k)"], ['work(9_000_000); create("cuModuleLoadData", b"")']),
        ("round-trip-copy", ["run(k)"], ['call("cuMemcpyDtoH_v2", host, data, 1 << 22)', UPLOAD]),
        ("host-stall", [], ["work(900_000)"]),
    ],
)
def test_the_first_finding_names_the_line_and_the_real_gain(tmp_path, rule, kept, culprit):
    lines = kept + culprit if kept else [*culprit, "run(k)"]
    slow = explain(tmp_path / "slow", loop(*lines))
    fixed = explain(tmp_path / "fixed", loop(*(kept or ["run(k)"])))
    gain = slow["loop"]["step_ns"] / fixed["loop"]["step_ns"]
    assert gain > 1.5
    assert findings(slow, tmp_path / "slow")[0] == (rule, lines[-1], pytest.approx(gain, rel=0.03))
    assert slow["findings"][0]["count"] == 1


def test_pageable_copies_are_replayed_at_the_calibrated_bandwidth(tmp_path):
    process = explain(tmp_path, loop(UPLOAD, "run(k)"))
    pinned_step = process["loop"]["step_ns"] - (1 << 22) // 16 + 4 * 20_000
    gain = pytest.approx(process["loop"]["step_ns"] / pinned_step, rel=0.03)
    assert findings(process, tmp_path)[0] == ("pageable-copy", UPLOAD, gain)


def test_a_graph_keeps_the_host_time_before_and_after(tmp_path):
    launches = "for _ in range(50): work(10_000); run(k)"
    process = explain(tmp_path, loop("work(90_000)", launches, "sync(0)", kernel=2000))
    with_graph = 100_000 + 4000 + 2000 + 50 * 2000 + 1000
    gain = pytest.approx(process["loop"]["step_ns"] / with_graph, rel=0.02)
    assert findings(process, tmp_path)[0] == ("launch-bound", launches, gain)
    assert process["findings"][0]["count"] == 50
    assert process["verdict"] == "host-bound"
    assert process["ledger_ns"]["program"] > 2 * process["ledger_ns"]["launch"]


def test_a_small_gain_ranks_below_large_ones_that_do_not_need_it(tmp_path):
    body = loop(
        "work(1_000_000)",
        "for _ in range(200): work(10_000); run(k)",
        "run(long)",
        READ,
        kernel=1000,
    )
    process = explain(tmp_path, 'long = kernel("long", 500_000)\n' + body)
    found = worthwhile(process, tmp_path)
    assert [rule for rule, _, _ in found] == ["launch-bound", "host-stall", "scalar-access"]
    assert found[0][2] > found[1][2] > found[2][2]


def test_host_work_before_a_lone_launch_is_a_stall_that_no_graph_removes(tmp_path):
    process = explain(tmp_path, loop("work(100_000)", "run(k)", kernel=2000))
    assert [rule for rule, _, _ in findings(process, tmp_path)] == ["host-stall"]


def test_a_stall_before_one_of_a_lines_many_launches_outlasts_the_graph(tmp_path):
    launches = "for i in range(40): work(900_000 if i == 20 else 5000); run(k)"
    process = explain(tmp_path, loop(launches, "sync(0)", kernel=1000))
    (gain,) = [found[2] for found in findings(process, tmp_path) if found[0] == "launch-bound"]
    assert 1.2 < gain < process["loop"]["step_ns"] / 900_000


def test_gaps_between_queued_kernels_are_not_the_hosts():
    process = report(RECORDINGS / "cases/cuda_gaps_between_kernels.kpt")
    assert process["verdict"] == "gpu-bound"
    assert [finding["rule"] for finding in process["findings"]] == ["device-gaps", "hot-kernel"]


@pytest.mark.parametrize("launches, stalls", [(10, True), (70, False)])
def test_pytorchs_bookkeeping_grows_with_the_model(tmp_path, launches, stalls):
    prelude = """
def torch(launching): launching()
torch.__code__ = torch.__code__.replace(co_filename="/site-packages/torch/optim/sgd.py")
"""
    layers = f"for _ in range({launches}): work(25_000); torch(partial(run, k))"
    optimiser = "work(600_000); torch(partial(run, k))"
    process = explain(tmp_path, prelude + loop(layers, optimiser, kernel=1000))
    assert ("host-stall" in [finding["rule"] for finding in process["findings"]]) == stalls


def test_a_pause_inside_an_access_is_not_counted_as_its_cost(tmp_path):
    steady = explain(tmp_path / "steady", loop("work(80_000)", "run(k)", "work(0)", READ))
    paused = loop("work(80_000)", "run(k)", "work(2_500_000 * (step == 20))", READ)
    gains = [process["findings"][0]["speedup"] for process in (steady, explain(tmp_path, paused))]
    assert gains[1] == pytest.approx(gains[0], rel=0.01)


@pytest.mark.parametrize("size, expected", [(4, ["scalar-access"]), (4096, [])])
def test_a_sync_that_collects_a_download_is_not_the_culprit(tmp_path, size, expected):
    download = f'call("cuMemcpyDtoHAsync_v2", locked, data, {size}, 0)'
    body = "locked = pinned(4096)\n" + loop("work(50_000)", "run(k)", download, "sync(0)")
    found = worthwhile(explain(tmp_path, body), tmp_path)
    assert [(rule, line) for rule, line, _ in found] == [(rule, download) for rule in expected]


def test_a_round_trip_through_cupys_staging_buffer(tmp_path):
    packages = tmp_path / "site-packages"
    packages.mkdir()
    (packages / "cupy.py").write_text("import gpu\ndef copy(*words): gpu.call(*words, 1 << 22)\n")
    body = f"import sys; sys.path.append('{packages}'); import cupy; staging = pinned(1 << 22)\n"
    upload = 'cupy.copy("cuMemcpyHtoD_v2", data, staging)'
    body += loop(upload, "run(k)", 'cupy.copy("cuMemcpyDtoH_v2", host, data)')
    process = explain(tmp_path, body)
    assert findings(process, tmp_path)[0][:2] == ("round-trip-copy", upload)
    assert "cp.asarray" in process["findings"][0]["advice"]


def test_repeated_look_ups(tmp_path):
    look_up = 'for _ in range(9): work(5000); create("cuModuleGetFunction", module, b"k")'
    body = 'module = create("cuModuleLoadData", b"")\n' + loop(
        look_up, "run(k)", "sync(0)", kernel=20_000
    )
    process = explain(tmp_path, body)
    (found,) = [f for f in process["findings"] if f["rule"] == "redundant-call"]
    assert (found["count"], found["speedup"]) == (9, pytest.approx(72 / 27, rel=0.2))


@pytest.mark.parametrize("shape", ["", ", grid=(4096, 1, 1), block=(8, 1, 1)"])
def test_a_slow_read_back_behind_a_small_grid_blames_the_kernel(tmp_path, shape):
    process = explain(tmp_path, loop(f"launch(k{shape})", READ, kernel=50_000_000))
    assert worthwhile(process, tmp_path) == [("small-grid", f"launch(k{shape})", None)]


def test_a_read_that_waits_for_large_kernels_is_not_worth_fixing(tmp_path):
    process = explain(tmp_path, loop("run(k)", READ, kernel=5_000_000))
    assert findings(process, tmp_path) == [("scalar-access", READ, pytest.approx(1.002, abs=0.002))]


def test_a_read_beside_much_host_work_is_not_worth_fixing(tmp_path):
    process = explain(tmp_path, loop("work(2_000_000)", "run(k)", READ, kernel=50_000))
    assert [rule for rule, _, _ in worthwhile(process, tmp_path)] == ["host-stall"]


def test_of_three_reads_each_gains_nothing_alone(tmp_path):
    process = explain(tmp_path, loop("work(100_000)", "run(k)", READ, READ, READ, kernel=600_000))
    reads = [f for f in process["findings"] if f["rule"] == "scalar-access"]
    assert [f["speedup"] < 1.02 for f in reads] == [True] * 3
    assert reads[0]["speedup_together"] == pytest.approx(1.19, abs=0.01)


@pytest.mark.parametrize("warm_up, expected", [("", ["cold-measurement"]), ("run(k); run(k)", [])])
def test_events_around_a_first_launch(tmp_path, warm_up, expected):
    body = f"""
        k, start, stop = kernel("k"), create("cuEventCreate", 0), create("cuEventCreate", 0)
        {warm_up}
        call("cuEventRecord", start, 0)
        run(k)
        call("cuEventRecord", stop, 0)
        call("cuEventSynchronize", stop)
        create("cuEventElapsedTime", start, stop)
    """
    process = explain(tmp_path, body, faults="lazy-loading")
    assert [finding["rule"] for finding in process["findings"]] == expected


def test_a_lone_launch_and_sync_is_a_cold_sample(tmp_path):
    process = explain(tmp_path, 'k = kernel("k")\nrun(k)\nsync()\n', faults="lazy-loading")
    assert findings(process, tmp_path) == [("cold-measurement", "run(k)", None)]


def test_a_fix_that_leaves_nothing_of_the_step_has_no_figure(tmp_path):
    process = explain(tmp_path, loop("work(1000)", READ) + "run(k)\n")
    assert findings(process, tmp_path) == [("scalar-access", READ, None)]
    assert "inf" not in kprobe("report", tmp_path).stdout


def test_a_pause_before_an_occasional_read_is_not_counted_as_its_cost(tmp_path):
    body = loop(
        "run(k)",
        "work(90_000_000 * (step == 50))",
        f"step in (13, 17, 50, 77) and {READ}",
        steps=100,
    )
    (gain,) = [f[2] for f in findings(explain(tmp_path, body), tmp_path) if f[0] == "scalar-access"]
    assert gain < 1.05


def test_a_line_that_reads_and_writes_is_said_to_do_both(tmp_path):
    process = explain(tmp_path, loop("run(k)", f'{READ}; call("cuMemcpyHtoD_v2", data, host, 4)'))
    assert "makes 2 scalar accesses per step" in process["findings"][0]["summary"]
