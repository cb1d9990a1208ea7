"""Calls from C are traced to their source lines, or failing that to their functions."""

import shutil

import pytest
from standin import ENVIRONMENT, PROGRAMS, SOURCES, STANDIN, record
from support import check_annotated_lines, kprobe, report, run, warning_kinds

SOURCE = SOURCES / "lines.c"


def launches_by(process, key):
    return {site[key]: site["launches"] for site in process["sites"] if site["launches"]}


@pytest.mark.parametrize("mode", ["full", "host"])
@pytest.mark.parametrize("program", ["lines", "lines-unoptimized"])
def test_lines_including_inlined_ones(tmp_path, program, mode):
    process = record([PROGRAMS / program], tmp_path, mode).report()
    check_annotated_lines(process, SOURCE)
    assert launches_by(process, "function") == {"inlined": 12, "step": 10}


def test_calls_that_escape_the_shim_keep_their_lines(tmp_path):
    command = [PROGRAMS / "routes", "deepbind", PROGRAMS / "libplugin.so"]
    assert launches_by(record(command, tmp_path).report(), "function") == {"run_workload": 25}


def test_functions_without_debug_information(tmp_path):
    process = record([PROGRAMS / "lines-no-debug"], tmp_path).report()
    assert launches_by(process, "function") == {"step": 20, "main": 2}
    assert {site["line"] for site in process["sites"]} == {None}


def test_rebuilt_binary_gives_no_lines_rather_than_wrong_ones(tmp_path):
    program = shutil.copy(PROGRAMS / "lines", tmp_path / "program")
    recording = record([program], tmp_path)
    shutil.copy(PROGRAMS / "lines-unoptimized", program)
    process = recording.report()
    assert launches_by(process, "line") == {None: 22}
    assert "no-symbols" in warning_kinds(process)


def test_run_stores_lines_in_the_trace(tmp_path):
    program = shutil.copy(PROGRAMS / "lines", tmp_path / "program")
    kprobe("run", "-o", tmp_path, "--", program, env=ENVIRONMENT)
    before = report(tmp_path)
    program.unlink()
    assert report(tmp_path) == before
    check_annotated_lines(before, SOURCE)


def test_debuginfod_is_not_asked(tmp_path):
    """Its client makes the cache before it asks."""
    record([PROGRAMS / "lines-no-debug"], tmp_path)
    cache = tmp_path / "downloads"
    env = {"DEBUGINFOD_URLS": f"file://{tmp_path}/server", "DEBUGINFOD_CACHE_PATH": cache}
    assert "step" in kprobe("report", tmp_path, env=env).stdout
    assert not cache.exists()


JUMPS = """
int cuInit(unsigned), cuStreamSynchronize(void *), wait_in_library(int), poll_in_library(int);
__attribute__((noipa)) int to_the_driver(void *stream) {
    return cuStreamSynchronize(stream); // syncs=3
}
__attribute__((noipa)) int to_a_library(int waits) {
    if (waits)
        return wait_in_library(waits); // syncs=5
    return poll_in_library(0);
}
__attribute__((noipa)) int either_way(int way) {
    if (way)
        return cuStreamSynchronize((void *)1);
    return cuInit(0);
}
int main(int count, char **words) {
    cuInit(0);
    for (int i = 0; i < 3 * count; i++)
        to_the_driver(0);
    for (int i = 0; i < 5 * count; i++)
        to_a_library(1);
    either_way(1); // syncs=1
    return 0;
}
"""
LIBRARY = """
int cuStreamSynchronize(void *), cuStreamQuery(void *);
int wait_in_library(int more) { return cuStreamSynchronize(0) + more; }
int poll_in_library(int more) { return cuStreamQuery(0) + more; }
"""


@pytest.mark.parametrize("dwarf", [4, 5])
def test_tail_calls_are_restored_where_only_one_fits(tmp_path, dwarf):
    source, library = tmp_path / "jumps.c", tmp_path / "site-packages/library.so"
    source.write_text(JUMPS)
    library.parent.mkdir()
    driver = STANDIN / "libcuda.so.1"
    run(["gcc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library], input=LIBRARY)
    run(["gcc", "-O2", f"-gdwarf-{dwarf}", source, library, driver, "-o", tmp_path / "jumps"])
    kprobe("run", "--", "./jumps", env=ENVIRONMENT, cwd=tmp_path)
    (tmp_path / "jumps").unlink()
    check_annotated_lines(report(tmp_path), source)
