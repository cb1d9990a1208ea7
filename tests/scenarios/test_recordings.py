"""Recordings from a real GPU, read on any machine."""

import json

import cases
import pytest
from libraries_seen import CHECKS as LIBRARY_CHECKS
from support import (
    RECORDINGS,
    ROOT,
    check_annotated_lines,
    check_ledger,
    kprobe,
    report,
    warning_kinds,
)
from workloads import CHECKS

EVERY = sorted(RECORDINGS.rglob("*.kpt"))
ANNOTATED = [
    source
    for source in sorted((ROOT / "tests/gpu/programs").glob("*_*.*"))
    if source.stem != "torch_libraries"
]


@pytest.mark.parametrize("trace", EVERY, ids=lambda path: path.stem)
@pytest.mark.parametrize("window", [(), ("--whole",)], ids=["steps", "whole"])
def test_the_accounts_hold_the_work_and_replay_gives_the_time_back(trace, window):
    process = report(trace, *window)
    assert process["complete"]
    check_ledger(process)
    assert process["replayed_ns"] == pytest.approx(process["window_ns"], rel=0.02)
    assert "no-symbols" not in warning_kinds(process) or trace.stem == "format-1-whole-graphs"
    assert max(map(len, kprobe("report", trace, *window).stdout.splitlines())) <= 100


@pytest.mark.parametrize("source", ANNOTATED, ids=lambda path: path.stem)
def test_each_framework_has_its_counts_on_its_lines(source):
    check_annotated_lines(report(RECORDINGS / f"{source.stem}.kpt"), source)


@pytest.mark.parametrize("arch", ["vulkan", "opengl"])
def test_taichi_on_a_gpus_shaders(arch):
    process = report(RECORDINGS / f"taichi_{arch}.kpt")
    check_annotated_lines(process, ROOT / "tests/shaders/taichi_anywhere.py")
    assert process["counts"]["kernels"] >= 200 and process["ledger_ns"]["kernel"]


@pytest.mark.parametrize("name", CHECKS)
def test_real_workloads(name):
    CHECKS[name](RECORDINGS / f"{name}.kpt")


@pytest.fixture(scope="module")
def outcomes():
    measured = json.loads((RECORDINGS / "cases/measured.json").read_text())
    return cases.assess_all(RECORDINGS / "cases", measured)


def test_the_validation_cases(outcomes):
    cases.check(outcomes)
    cases.check_known_times(RECORDINGS / "cases")


def test_the_manual_shows_these_recordings(outcomes):
    assert cases.table(outcomes) in (ROOT / "docs/accuracy.md").read_text()
    answer = kprobe("report", RECORDINGS / "particles.kpt").stdout
    for section in answer.split("\n\nWhole run")[0].split("\n\n"):
        assert section.startswith("Inside program") or section in (ROOT / "README.md").read_text()
    assert answer in (ROOT / "docs/report.md").read_text()


def test_format_version_1_still_opens_whole():
    process = report(RECORDINGS / "format-1.kpt")
    counts = process["counts"]
    assert (counts["launches"], counts["kernels"], counts["graph_launches"]) == (332, 347, 5)
    assert (counts["scalar_reads"], counts["scalar_writes"]) == (31, 20)
    assert process["gpu"]["kernel_ns"] == 56_772_692
    assert process["sites"][0]["file"].endswith("static_runtime.cu")


def test_first_release_timed_graphs_whole_and_between_windows_too():
    process = report(RECORDINGS / "format-1-whole-graphs.kpt")
    (graph,), (kernel,) = process["graphs"], process["kernels"]
    assert (graph["count"], graph["duration"]["count"], kernel["count"]) == (600, 596, 42_000)
    assert graph["median_ns"] == pytest.approx(20 * kernel["median_ns"], rel=0.02)
    # The compiler gave the first of the 600 iterations a copy of the code, and there are no lines.
    assert (process["loop"]["steps"], process["verdict"]) == (599, "gpu-bound")


@pytest.mark.parametrize("name", LIBRARY_CHECKS)
def test_the_time_between_calls_is_explained_in_real_libraries(name):
    process = report(RECORDINGS / f"libraries/{name}.kpt")
    LIBRARY_CHECKS[name](process, ROOT / f"tests/gpu/libraries/{name}.py")


def test_threads_that_sleep_in_a_pool_do_not_make_a_busy_program_blocked():
    """Of the main thread's own samples in this loop, 9% are blocked."""
    process = report(RECORDINGS / "libraries/flax_train.kpt")
    blocked = sum(row["ns"] for row in process["program"] if row["state"] == "blocked")
    assert blocked / process["ledger_ns"]["program"] == pytest.approx(0.09, abs=0.05)
