"""Real Julia, calling the stand-in driver in CUDA.jl's patterns, and OpenCL on the CPU."""

import shutil

import pytest
from standin import SOURCES, record
from support import BUILD, ROOT, check_annotated_lines, line_of, report, run, warning_kinds

JULIA = shutil.which("julia", path=ROOT / ".cache/julia/bin")
LINES, WAITS = SOURCES / "julia/lines.jl", SOURCES / "julia/waits.jl"
pytestmark = pytest.mark.skipif(not JULIA, reason="needs Julia, which tools/test fetches")


def record_julia(directory, *arguments, **env):
    command = [JULIA, "--startup-file=no", "--threads=2", *arguments]
    return record(command, directory, virtual=False, JULIA_DEPOT_PATH=f"{directory}:", **env)


def finding(process, rule, line):
    return next(f for f in process["findings"] if (f["rule"], f["site"]["line"]) == (rule, line))


def test_lines_in_a_function_a_task_and_an_inlined_call(tmp_path):
    recording = record_julia(tmp_path, LINES)
    process = recording.report()
    assert recording.stdout == "done\n"
    check_annotated_lines(process, LINES)
    write = finding(process, "scalar-access", line_of(LINES, "a[1] = 0"))
    assert write["site"]["function"] == "clear!" and "fill!" in write["advice"]
    assert [(frame["function"], frame["package"]) for frame in write["via"]][0] == (
        "setindex!",
        "CUDA.jl",
    )


def test_wait_on_a_worker_is_the_sleepers(tmp_path):
    process = record_julia(tmp_path, WAITS).report()
    assert {site["line"]: site["syncs"] for site in process["sites"] if site["syncs"]} == {
        line_of(WAITS, "# waits"): 60
    }
    assert process["ledger_ns"]["kernel"] == pytest.approx(process["window_steps"] * 1e7, rel=0.05)
    stall = finding(process, "host-stall", line_of(WAITS, "# stalls"))
    assert stall["via"][0]["function"] == "prepare"


def test_collector(tmp_path):
    process = record_julia(tmp_path, WAITS, "collect").report()
    stall = finding(process, "host-stall", line_of(WAITS, "# stalls"))
    assert stall["state"] == "gc" and "GC.gc()" in stall["advice"]


def test_unknown_version_is_recorded_without_lines(tmp_path):
    (tmp_path / "later.c").write_text("int jl_ver_minor(void) { return 99; }")
    run(["gcc", "-shared", "-fPIC", "-o", "later.so", "later.c"], cwd=tmp_path)
    preload = f"{BUILD}/preload/libkprobe.so {tmp_path}/later.so"
    recording = record_julia(tmp_path, LINES, LD_PRELOAD=preload)
    process = recording.report()
    assert recording.stdout == "done\n" and "this is Julia 1.99" in recording.stderr
    assert "no-julia-lines" in warning_kinds(process) and process["counts"]["launches"] == 65
    assert not any((site["file"] or "").endswith(".jl") for site in process["sites"])


def test_example_with_a_package_that_lies_beside_it(tmp_path):
    example = ROOT / "examples/julia/scalar_write.jl"
    record_julia(tmp_path, example, POCL_CACHE_DIR=BUILD / "pocl-cache")

    def writers(*options):
        sites = report(tmp_path, *options)["sites"]
        return [(site["file"], site["scalar_writes"]) for site in sites if site["scalar_writes"]]

    assert writers() == [(str(example.with_name("arrays.jl")), 20_101)]
    assert writers("--own", "scalar_write.jl") == [(str(example), 20_101)]
    first = report(tmp_path, "--own", "scalar_write.jl")["findings"][0]
    assert (first["via"][0]["function"], first["via"][0]["package"]) == ("setindex!", "arrays")
