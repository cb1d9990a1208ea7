"""Traces too long to hold are read in parts. --whole holds them all the same, to compare with."""

import subprocess
import sys

import pytest
from generated import finding_at, generate, text_of
from standin import ENVIRONMENT, write_script
from support import LIBRARY, cap_resources, check_ledger, kprobe, report, warning_kinds

WHOLE_RUN = "counts", "gpu", "between_calls", "kernels", "sites", "calls"


def without_probe_figures(process):
    for kernel in process["kernels"]:
        del kernel["untraced_call_ns"]
    return {key: process[key] for key in WHOLE_RUN}


@pytest.mark.parametrize(
    "settings",
    [
        {"steps": 3200, "threads": 2, "devices": 3, "kernel": 25_000},
        {"steps": 3200, "kernel": 50_000, "reads": 0},
        {"steps": 6000, "windows": 1},
    ],
    ids=["threads-and-devices", "full-queue", "auto"],
)
def test_totals_are_those_of_the_whole_trace(tmp_path, settings):
    generate(tmp_path, **settings)
    abridged, whole = report(tmp_path), report(tmp_path, "--whole")
    assert abridged["abridged"] and abridged["window_sampled"] and not whole["abridged"]
    assert without_probe_figures(abridged) == without_probe_figures(whole)
    assert abridged["loop"]["steps"] == settings["steps"]
    check_ledger(abridged)
    assert abridged["replayed_ns"] == pytest.approx(abridged["window_ns"], rel=0.02)
    assert warning_kinds(abridged) == []


def test_rare_events_are_found_outside_the_excerpts(tmp_path):
    events = {"stall": 10**9, "stall_step": 9001, "compile": 2 * 10**9, "compile_step": 1103}
    generate(tmp_path, steps=12_000, **events)
    process = report(tmp_path)
    run = process["gpu"]["span_ns"]
    for rule, line, lost in ("host-stall", 10, 10**9), ("recompile", 40, 2 * 10**9):
        gain = pytest.approx(run / (run - lost), rel=0.005)
        assert finding_at(process, rule, line)["speedup"] == gain
    assert f"estimated from {process['window_steps']:,} steps in excerpts" in text_of(tmp_path)


def test_excerpts_grow_to_hold_long_steps(tmp_path):
    generate(tmp_path, steps=130, launches=9000)
    process = report(tmp_path)
    assert process["abridged"] and process["loop"]["steps"] == 130
    assert process["loop"]["step_ns"] == pytest.approx(9000 * 10_400, rel=0.01)


@pytest.mark.parametrize("ranges", [30, 4000])
def test_excerpts_are_taken_from_the_chosen_ranges(tmp_path, ranges):
    generate(tmp_path, steps=8000, ranges=ranges)
    process = report(tmp_path, "--range", "step")
    assert process["abridged"] and process["loop"]["steps"] == ranges
    assert min(ranges, 1000) <= process["window_steps"] <= ranges
    assert process["loop"]["step_ns"] == pytest.approx(1_055_000, rel=0.01)


def test_a_long_trace_that_is_cut_short_and_has_a_call_written_late(tmp_path):
    generate(tmp_path, steps=4000, blocked=1)
    (trace,) = tmp_path.iterdir()
    trace.write_bytes(trace.read_bytes()[: trace.stat().st_size * 7 // 8])
    abridged, whole = report(trace), report(trace, "--whole")
    assert abridged["abridged"] and "incomplete" in warning_kinds(abridged)
    assert without_probe_figures(abridged) == without_probe_figures(whole)
    assert abridged["counts"]["syncs"] == 1


def test_a_trace_that_is_still_being_written(tmp_path):
    body = """
        import glob, os, sys, time
        init()
        k = kernel("k")
        while os.path.getsize(glob.glob("*.kpt")[0]) < 20_000 if glob.glob("*.kpt") else True:
            for _ in range(100): launch(k); sync(0)
            time.sleep(0.001)
        print(flush=True)
        sys.stdin.read()
    """
    environment = {key: str(value) for key, value in ENVIRONMENT.items()}
    with subprocess.Popen(
        [sys.executable, write_script(tmp_path, body)],
        cwd=tmp_path,
        env={**environment, "LD_PRELOAD": str(LIBRARY), "KPROBE_QUIET": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as program:
        program.stdout.readline()
        early = report(tmp_path)
    late = report(tmp_path)
    assert not early["complete"] and "incomplete" in warning_kinds(early) and early["loop"]
    assert late["complete"] and late["counts"]["launches"] >= early["counts"]["launches"] > 0


def test_check_counts_every_step_of_a_long_trace_in_little_memory(tmp_path):
    generate(tmp_path, steps=12_000, compile=1000, compile_step=7001)
    limits = "--max", "launches=100", "--max", "module_loads=0"
    table = kprobe("check", tmp_path, *limits, status=1, preexec_fn=cap_resources).stdout
    assert "12,000 steps" in table
    rows = [line.split()[:5] for line in table.splitlines()[-2:]]
    assert rows == [
        ["ok", "launches", "100", "100", "100"],
        ["OVER", "module_loads", "0", "0", "1"],
    ]
