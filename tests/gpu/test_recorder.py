"""The recorder on the real driver and CUPTI: switches, ways to end, other profilers and jobs."""

import bisect
import json
import os
import shutil
import signal
import statistics
import sys
import tempfile
from pathlib import Path

import pytest
from hardware import command_for, cupti_variables, nsight_kernels
from scenarios import kpt
from support import LIBRARY, kprobe, report, reports, run, warning_kinds

SOURCES = Path(__file__).parent / "recorder"
WORK_NS = 10_000


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return command_for(SOURCES / "phases.cu", tmp_path_factory.mktemp("phases"))[0]


def record(command, directory, status=0, **env):
    return run(command, {"LD_PRELOAD": LIBRARY, "KPROBE_OUTPUT": directory, **env}, status)


def read(directory):
    (path,) = directory.glob("*.kpt")
    return kpt.read(path)


def operations_by_call(trace, name):
    """(level, operations) for each call of this name that overlaps no switch."""
    found, starts = {}, [switch.start for switch in trace.switches]
    for operation in trace.operations:
        found.setdefault(operation.correlation, []).append(operation)
    for call in trace.calls:
        switch = trace.switches[bisect.bisect_left(starts, call.start + call.duration) - 1]
        settled = call.start >= switch.start + switch.duration
        if call.name == name and settled and not call.flags & kpt.CAPTURED:
            yield switch.level, found.get(call.correlation, [])


def check_launches(trace):
    durations = []
    for level, operations in operations_by_call(trace, "cuLaunchKernel"):
        assert len(operations) == (level >= kpt.TIMED)
        durations += [operation.duration for operation in operations]
    assert statistics.median(durations) == pytest.approx(WORK_NS, rel=0.2)
    # The upper bound leaves room for another process's turn on the GPU.
    assert 0.8 * WORK_NS < min(durations) <= max(durations) < 100_000_000
    return len(durations)


@pytest.mark.alone
@pytest.mark.parametrize("phase", ["full-queue", "threads"])
def test_exactly_the_launches_in_windows_are_timed(tmp_path, phases, phase):
    record([phases, phase], tmp_path, KPROBE_TIMED_PERCENT=5)
    trace = read(tmp_path)
    assert sum(switch.detached for switch in trace.switches) >= 2
    assert 12_000 <= check_launches(trace) < len(trace.calls) / 3


@pytest.mark.alone
def test_kernel_that_slows_down_is_timed_again(tmp_path, phases):
    record([phases, "slowing"], tmp_path)
    (kernel,) = report(tmp_path)["kernels"]
    assert kernel["median_ns"] == pytest.approx(45_000, rel=0.1)


@pytest.mark.parametrize("cupti", ["", "12", "LATER"])
@pytest.mark.parametrize("phase", ["graphs", "two-contexts"])
def test_each_replay_in_a_window_has_its_own_nodes(tmp_path, phases, phase, cupti):
    record([phases, phase], tmp_path, KPROBE_TIMED_PERCENT=30, **cupti_variables(cupti))
    trace = read(tmp_path)
    check_launches(trace)
    detachments = sum(switch.detached for switch in trace.switches)
    assert detachments >= 3 if phase == "graphs" else detachments <= 1
    for level, nodes in operations_by_call(trace, "cuGraphLaunch"):
        assert len(nodes) == 20 * (level >= kpt.TIMED)
    waits = [call.start + call.duration for call in trace.calls if "Synchronize" in call.name]
    starts = {call.correlation: call.start for call in trace.calls}
    for operation in trace.operations:
        start = starts[operation.correlation]
        end = waits[bisect.bisect(waits, start)]
        assert start - WORK_NS < operation.start < end - operation.duration + WORK_NS


@pytest.mark.parametrize("cupti", ["", "12", "LATER"])
@pytest.mark.parametrize("phase", ["conditional", "spinning", "spinning-beside-graph"])
def test_program_ends_as_it_does_bare(tmp_path, phases, phase, cupti):
    run([phases, phase])
    for number, settings in enumerate(
        [
            *({"KPROBE_MODE": mode} for mode in ("auto", "full", "host")),
            {"KPROBE_TIMED_PERCENT": 50},
        ]
    ):
        record([phases, phase], tmp_path / str(number), **settings, **cupti_variables(cupti))
        process = report(tmp_path / str(number))
        assert phase == "conditional" or not process["dropped"]
        assert process["complete"] and "no-device-times" not in warning_kinds(process)


@pytest.mark.parametrize("mode", ["auto", "full"])
def test_memory_with_hundreds_of_threads(tmp_path, phases, mode):
    """CUPTI takes about 50 MiB of its own."""
    bare = int(run([phases, "many-threads"]).stdout)
    recorded = int(record([phases, "many-threads"], tmp_path, KPROBE_MODE=mode).stdout)
    print(f"{mode}: {bare} MiB bare, {recorded} MiB recorded")
    assert recorded - bare < 64 + 50
    assert report(tmp_path)["counts"]["launches"] == 300_000


def test_termination_loses_nothing(tmp_path, phases):
    record([phases, "terminated"], tmp_path, -signal.SIGTERM)
    process = report(tmp_path)
    assert process["complete"] and process["counts"]["kernels"] == 100


def test_pool_that_shares_memory_loses_nothing(tmp_path):
    record(command_for(SOURCES / "torch_sharing.py", tmp_path), tmp_path)
    parent, *workers = sorted(reports(tmp_path), key=lambda process: process["pid"])
    assert all(process["complete"] for process in [parent, *workers])
    assert sum(worker["counts"]["kernels"] for worker in workers) == 1000


def test_profiler_api(tmp_path, phases):
    record([phases, "paused"], tmp_path / "default")
    record([phases, "paused"], tmp_path / "waiting", KPROBE_PROFILER_API=1)
    assert [check_launches(read(tmp_path / name)) for name in ("default", "waiting")] == [500, 400]


def test_kill_loses_at_most_a_second(tmp_path, phases):
    end = int(record([phases, "killed"], tmp_path, -signal.SIGKILL).stdout)
    trace = read(tmp_path)
    for records in trace.calls, trace.operations:
        assert end - max((row.start for row in records), default=0) < 1e9
    assert "incomplete" in warning_kinds(report(tmp_path))


@pytest.mark.parametrize(
    ("phase", "launches", "timed"), [("reset", 200, 200), ("running", 101, 100)]
)
def test_reset_and_exit_with_a_kernel_running(tmp_path, phases, phase, launches, timed):
    record([phases, phase], tmp_path)
    counts = report(tmp_path)["counts"]
    assert counts["launches"] == launches
    assert timed <= counts["kernels"] <= launches


def test_unprivileged_user(phases):
    # Not in pytest's directories, which are closed to other users.
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        program, library = (shutil.copy(path, name) for path in (phases, LIBRARY))
        user = {"user": "nobody"} if os.getuid() == 0 else {}
        run([program, "paused"], {"LD_PRELOAD": library}, cwd=name, **user)
        assert check_launches(read(Path(name))) == 500


def test_under_nsight_systems_both_record(tmp_path, phases):
    preload = f'LD_PRELOAD="$LD_PRELOAD:{LIBRARY}" KPROBE_OUTPUT="{tmp_path}/traces" exec "$@"'
    kernels = nsight_kernels(["sh", "-c", preload, "sh", phases, "reset"], tmp_path)
    process = report(tmp_path / "traces")
    assert [count for count, _ in kernels.values()] == [200]
    assert (process["mode"], process["counts"]["launches"]) == ("host", 200)


@pytest.mark.parametrize(
    ("script", "when"),
    [
        *(("torch", when) for when in ("first", "in-a-window", "between-windows", "pinned")),
        *(("jax", when) for when in ("in-a-window", "between-windows")),
    ],
)
def test_the_programs_own_profiler_sees_all_its_kernels(tmp_path, script, when):
    command = [*command_for(SOURCES / f"{script}_beside_profiler.py", tmp_path), when]
    done = record(command, tmp_path, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    assert done.stdout.split() == ["50", "50"]
    process = report(tmp_path)
    assert process["complete"] and process["counts"]["launches"] >= 12_100
    assert "another profiler" in done.stderr
    if when != "first":
        assert "second-profiler" in warning_kinds(process) and process["counts"]["kernels"]
        assert read(tmp_path).switches[-2].detached == (when == "between-windows")


@pytest.mark.parametrize("launcher", ["openmpi", "torchrun"])
def test_four_ranks_share_a_gpu(tmp_path, launcher):
    python, script = command_for(SOURCES / "torch_ranks.py", tmp_path)
    start = [python, "-m", "torch.distributed.run", "--nproc-per-node=4", "--master-addr=127.0.0.1"]
    if launcher == "openmpi":
        if not shutil.which("mpirun"):
            pytest.skip("needs Open MPI")
        start = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 4, sys.executable]
    traces = tmp_path / "traces"
    record([*start, script, tmp_path / "rendezvous"], traces, GLOO_SOCKET_IFNAME="lo")
    found = [kpt.properties(kpt.read(path)) for path in traces.iterdir()]
    found = [properties for properties in found if "rank" in properties]  # torchrun counts GPUs
    places = sorted((p["launcher"], p["rank"], p["local_rank"], p["world_size"]) for p in found)
    assert places == [(launcher, rank, rank, "4") for rank in "0123"]
    for process in json.loads(kprobe("report", traces, "--format", "json").stdout)["processes"]:
        assert process["complete"] and not 0 < process["counts"]["launches"] < 800
