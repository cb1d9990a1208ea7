"""Recording part of a run, and the processes of a job."""

import socket

import kpt
import pytest
from standin import ENVIRONMENT, LINKED, WAIT_FOR_TRACE, record, record_script
from support import as_json, kprobe, warning_kinds

# Kernel N is launched just after second N of the virtual clock.
SECONDS = """
    init()
    stream = new_stream()
    for second in range(6):
        launch(kernel(str(second)), stream)
        sync()
        if second in starts:
            call("cuProfilerStart")
        if second in stops:
            call("cuProfilerStop")
        work(1_000_000_000)
"""


@pytest.mark.parametrize("mode", ["auto", "full", "host"])
@pytest.mark.parametrize(
    ("settings", "starts", "stops", "expected"),
    [
        ({"KPROBE_DELAY": "1.5"}, [], [], "2345"),
        ({"KPROBE_DURATION": "2500ms"}, [4], [], "012"),
        ({"KPROBE_DELAY": "1.5s", "KPROBE_DURATION": "0.025m"}, [], [], "23"),
        ({}, [3], [1], "0145"),
        ({"KPROBE_PROFILER_API": 1}, [0, 3], [1], "145"),
        ({"KPROBE_PROFILER_API": 1, "KPROBE_DURATION": 2.5}, [1], [], "23"),
        ({"KPROBE_PROFILER_API": 1}, [], [], ""),
    ],
)
def test_only_the_wanted_part_is_recorded(tmp_path, mode, settings, starts, stops, expected):
    body = f"    starts, stops = {starts}, {stops}" + SECONDS
    recording = record_script(tmp_path, body, mode=mode, **settings)
    trace = recording.records()
    launches = [call for call in trace.calls if call.name == "cuLaunchKernel"]
    assert "".join(trace.strings[trace.shapes[c.object - 1].name] for c in launches) == expected
    assert len(trace.operations) == (0 if mode == "host" else len(expected))
    assert all(call.stream.kind == kpt.INDEPENDENT for call in launches)
    assert all(kpt.level_at(trace, call.start) != kpt.PAUSED for call in launches)
    assert recording.report()["complete"]


def test_trace_is_complete_once_the_duration_is_over(tmp_path):
    body = """
    init()
    k = kernel("k")
    time.sleep(0.06)
    launch(k)
    wait_for_trace(lambda process: process["complete"])
    os.kill(os.getpid(), 9)
    """
    record_script(tmp_path, WAIT_FOR_TRACE + body, virtual=False, status=-9, KPROBE_DURATION="50ms")


@pytest.mark.parametrize("value", ["soon", "-1", "1,5", "nan", "1e30"])
def test_time_that_cannot_be_read_is_pointed_out(tmp_path, value):
    recording = record([LINKED], tmp_path, KPROBE_DELAY=value)
    assert f"KPROBE_DELAY, which is '{value}'" in recording.stderr
    process = recording.report()
    assert process["counts"]["launches"] == 25
    assert "bad-setting" in warning_kinds(process)
    assert value in kprobe("run", f"--duration={value}", "true", status=2).stderr


def test_run_passes_its_flags_on(tmp_path):
    flags = ["--delay", "2m", "--duration", "30", "--profiler-api"]
    script = "echo $KPROBE_DELAY $KPROBE_DURATION $KPROBE_PROFILER_API"
    done = kprobe("run", *flags, "sh", "-c", script, env=ENVIRONMENT, cwd=tmp_path)
    assert done.stdout == "2m 30 1\n"


SLURM = {"SLURM_PROCID": 5, "SLURM_LOCALID": 1, "SLURM_NTASKS": 8}
FIRST_TASK = {**SLURM, "SLURM_JOB_ID": 77, "SLURM_PROCID": 0, "SLURM_LOCALID": 0}
PALS = {"PALS_RANKID": 9, "PALS_LOCAL_RANKID": 3}
FLUX = {"FLUX_TASK_RANK": 7, "FLUX_TASK_LOCAL_ID": 0, "FLUX_JOB_SIZE": 14}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": 6, "OMPI_COMM_WORLD_LOCAL_RANK": 2, "OMPI_COMM_WORLD_SIZE": 16}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (SLURM, ["slurm", "5", "1", "8"]),
        ({**SLURM, **OPEN_MPI}, ["openmpi", "6", "2", "16"]),
        ({**SLURM, "PMI_RANK": 0, "PMI_SIZE": 2}, ["pmi", "0", None, "2"]),
        ({**SLURM, "RANK": 3, "LOCAL_RANK": 0, "WORLD_SIZE": 4}, ["torchrun", "3", "0", "4"]),
        ({**SLURM, "PMIX_RANK": 5}, ["pmix", "5", "1", "8"]),
        ({**SLURM, "PMIX_RANK": 2}, ["pmix", "2", None, None]),
        ({**PALS, "PMIX_RANK": 9}, ["pals", "9", "3", None]),
        ({**PALS, "PMI_RANK": 9, "PMI_SIZE": 12}, ["pmi", "9", "3", "12"]),
        ({**SLURM, **FLUX}, ["flux", "7", "0", "14"]),
        ({**FIRST_TASK, "SLURM_STEP_ID": 0}, ["slurm", "0", "0", "8"]),
        (FIRST_TASK, [None] * 4),  # a batch script
        ({**FIRST_TASK, "SLURM_STEP_ID": 4294967290}, [None] * 4),  # salloc's shell
        ({**FIRST_TASK, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 1}, [None] * 4),  # srun --pty bash
        ({**FIRST_TASK, "PMIX_RANK": 0}, ["pmix", "0", None, None]),
        ({"SLURM_PROCID": 0}, [None] * 4),
        ({"RANK": "captain", "WORLD_SIZE": 4}, [None] * 4),
    ],
)
def test_rank_comes_from_the_innermost_launcher(tmp_path, variables, expected):
    recording = record([LINKED], tmp_path, **variables)
    found = kpt.properties(recording.records())
    assert [found.get(key) for key in ["launcher", "rank", "local_rank", "world_size"]] == expected
    place = f"-{socket.gethostname()}-rank{expected[1]}" if expected[1] else ""
    assert recording.traces[0].name == f"kprobe-linked{place}-{found['pid']}.kpt"


def test_workers_that_set_their_own_rank(tmp_path):
    body = """
        import multiprocessing, os
        def worker(rank):
            os.environ["RANK"] = str(rank)
            init()
            launch(kernel("k"))
            sync()
        if __name__ == "__main__":
            for rank, method in enumerate(["fork", "spawn", "forkserver"]):
                multiprocessing.get_context(method).Process(target=worker, args=[rank]).start()
    """
    traces = [kpt.read(path) for path in record_script(tmp_path, body, virtual=False).traces]
    assert sorted(kpt.properties(trace)["rank"] for trace in traces) == ["0", "1", "2"]
    assert [len(trace.operations) for trace in traces] == [1, 1, 1]
    assert "incomplete" not in kprobe("report", tmp_path).stdout


def test_four_ranks_under_mpirun(tmp_path):
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 4]
    done = kprobe("run", "--", *launcher, LINKED, env=ENVIRONMENT, cwd=tmp_path)
    assert (done.stdout, done.stderr.count("the trace is")) == ("done\n" * 4, 4)
    job = as_json("report", tmp_path)
    ranks = [(each["rank"], each["counts"]["kernels"]) for each in job["processes"]]
    assert (ranks, job["job"]["processes"]) == ([(rank, 25) for rank in range(4)], 4)
