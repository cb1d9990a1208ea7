"""Nsight Systems exports: made-up ones, and those in tests/recordings/imported."""

import gzip

import pytest
from foreign import PID, Program, save_as_nsight, training
from imported import IMPORTED, check_against_nsys_stats, check_same_reading
from support import ROOT, complaint, kprobe, line_of, report, reports, warning_kinds


@pytest.fixture
def recorded(tmp_path):
    def unpack(name):
        path = tmp_path / f"{name}.sqlite"
        path.write_bytes(gzip.decompress((IMPORTED / f"{name}.sqlite.gz").read_bytes()))
        return path

    return unpack


def test_export_reads_like_the_same_events_from_pytorch(tmp_path):
    program = training()
    expected = report(program.save(tmp_path / "trace.json"))
    found = report(save_as_nsight(tmp_path / "run.sqlite", {PID: program}))
    assert (found["tool"], found["pid"]) == ("Nsight Systems", PID)
    for key in ("counts", "gpu", "loop", "ledger_ns", "calls"):
        assert found[key] == expected[key], key
    assert {site["operator"] for site in found["sites"]} == {"aten::mul", "aten::item"}


def test_processes_with_the_same_correlation_ids_stay_apart(tmp_path):
    path = save_as_nsight(tmp_path / "run.sqlite", {12: training(7, "b"), 11: training(6, "a")})
    processes = reports(path)
    assert [(p["pid"], p["kernels"][0]["name"], p["counts"]["kernels"]) for p in processes] == [
        (11, "a", 12),
        (12, "b", 14),
    ]
    assert report(f"{path}#12")["counts"] == processes[1]["counts"]
    assert complaint("report", f"{path}#13").endswith("2 processes used a GPU: 11 12")


def test_driver_call_inside_a_runtime_call_is_one_call(tmp_path):
    program = training()
    expected = report(save_as_nsight(tmp_path / "plain.sqlite", {PID: program}))
    launches = [event for event in program.events if event["name"] == "cudaLaunchKernel"]
    kernels = [event for event in program.events if event["cat"] == "kernel"]
    for number, (launch, kernel) in enumerate(zip(launches, kernels), 1000):
        program.event("cuda_driver", "cuLaunchKernel", launch["ts"] + 1, 2, correlation=number)
        kernel["args"]["correlation"] = number
    found = report(save_as_nsight(tmp_path / "nested.sqlite", {PID: program}))
    assert (found["counts"], found["ledger_ns"]) == (expected["counts"], expected["ledger_ns"])


def test_memory_kind_0_is_pageable(tmp_path):
    def rules(memory):
        program = Program()
        for _ in range(8):
            program.copy(f"Memcpy HtoD ({memory} -> Device)", 1 << 24, 2000)
            program.launch()
            program.sync()
        process = report(save_as_nsight(tmp_path / f"{memory}.sqlite", {PID: program}))
        return [finding["rule"] for finding in process["findings"]]

    assert "pageable-copy" in rules("Pageable")
    assert "pageable-copy" not in rules("Pinned")


def test_numbered_ranges_are_one_site_and_one_loop(tmp_path):
    program = Program()
    for number in range(15):
        program.scope("user_annotation", f"batch {number}", program.launch)
        program.scope("user_annotation", "log", program.read)
    path = save_as_nsight(tmp_path / "run.sqlite", {PID: program})
    process = report(path)
    assert process["loop"]["steps"] == report(path, "--range", "log")["loop"]["steps"] == 15
    assert {site["operator"] for site in process["sites"]} == {"range 'batch N'", "range 'log'"}


def test_export_with_no_cuda_tables_is_no_error(tmp_path):
    path = save_as_nsight(tmp_path / "run.sqlite", {})
    assert report(path)["verdict"] == "no-gpu-work"
    assert "`nsys profile --trace=cuda,nvtx`" in " ".join(kprobe("report", path).stdout.split())


def test_environment_is_never_echoed(tmp_path):
    path = save_as_nsight(tmp_path / "run.sqlite", {PID: training()})
    assert b"hunter2" in path.read_bytes()
    for command, form in [("report", "json"), ("export", "sqlite"), ("export", "perfetto")]:
        kprobe(command, path, "--format", form, "-o", tmp_path / form)
        assert b"hunter2" not in (tmp_path / form).read_bytes()


def test_real_export_with_graph_nodes_and_events(recorded):
    (process,) = check_against_nsys_stats(recorded("streams"), IMPORTED / "streams")
    counts = process["counts"]
    assert (counts["launches"], counts["graph_launches"], counts["kernels"]) == (40, 20, 100)
    assert (process["loop"]["steps"], process["verdict"]) == (20, "gpu-bound")
    assert warning_kinds(process) == []


def test_real_export_of_two_processes_with_whole_graphs_and_no_events(recorded):
    processes = check_against_nsys_stats(recorded("two_processes"), IMPORTED / "two_processes")
    assert [process["verdict"] for process in processes] == ["gpu-bound"] * 2
    for process in processes:
        assert warning_kinds(process) == ["whole-graphs"]
        # Both streams' kernels are on the path only if the event between them was inferred.
        assert process["ledger_ns"]["kernel"] / process["window_steps"] > 500_000


@pytest.mark.parametrize(("width", "verdict"), [(64, "host-bound"), (4096, "gpu-bound")])
def test_real_recordings_of_one_program_agree(recorded, width, verdict):
    check_same_reading([IMPORTED / f"torch_{width}.json.gz", recorded(f"torch_{width}")], verdict)


def test_real_python_backtraces(recorded):
    (site,) = [site for site in report(recorded("torch_stacks"))["sites"] if site["scalar_reads"]]
    line = line_of(ROOT / "tests/gpu/profiled/torch_steps.py", "loss.item()")
    assert (site["file"], site["line"], site["operator"]) == ("/torch_steps.py", line, "aten::item")
