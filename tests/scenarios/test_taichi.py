"""Taichi itself, on Mesa and on the CPU."""

import re
import sys

import pytest
from shaders import ENVIRONMENT, SOURCES, VALIDATION, record, sound_report
from standin import kernel_counts
from support import as_json, check_annotated_lines, kprobe, run, warning_kinds

SCRIPT = SOURCES / "taichi_anywhere.py"


@pytest.mark.parametrize("arch", ["vulkan", "opengl", "gles", "cpu"])
def test_counts_lines_and_names(tmp_path, arch):
    command, env = [sys.executable, SCRIPT, arch], VALIDATION if arch == "vulkan" else {}
    recording = record(command, tmp_path, "auto", **env)
    assert recording.stdout == run(command, ENVIRONMENT | env).stdout
    process = sound_report(recording)
    check_annotated_lines(process, SCRIPT)
    names = {re.sub(r"_c?\d.*", "", name): count for name, count in kernel_counts(process).items()}
    assert names == {
        "warm": 50,
        "halve": 50,
        "snode_reader": 100,
        "snode_writer": 50,
        "tensor_to_ext_arr": 1,
    }
    assert process["counts"]["kernels"] == process["counts"]["launches"] == 251
    assert process["loop"]["steps"] == 50
    assert set(warning_kinds(process)) <= {"other-phases"}  # llvmpipe compiles at a first dispatch
    assert "GPU" not in kprobe("report", *recording.traces).stdout.replace("meant a GPU", "")


@pytest.mark.parametrize("arch", ["opengl", "cpu"])
def test_kernels_after_a_reset_are_new_ones(tmp_path, arch):
    script = f"import runpy\nfor _ in range(2): runpy.run_path('{SCRIPT}')"
    counts = record([sys.executable, "-c", script, arch, 10], tmp_path).report()["counts"]
    assert (counts["launches"], counts["kernels"], counts["scalar_reads"]) == (102, 102, 60)


def test_an_exception_passes_through_the_hook(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("""
import taichi as ti
ti.init(arch=ti.cpu, debug=True)
@ti.kernel
def check(i: int):
    assert i & 1
for i in range(20):
    try: check(i)
    except AssertionError: print("caught")
""")
    recording = record([sys.executable, script], tmp_path)
    assert recording.stdout.count("caught") == 10
    assert sum(n for name, n in kernel_counts(recording.report()).items() if "check" in name) >= 10


def test_its_back_ends_race():
    names = ["vulkan", "taichi-vulkan", "taichi-opengl", "taichi-cpu"]
    options = ["--size", "64x64", "--with", ",".join(names)]
    league = as_json("ref", "matvec", *options, env={"KPROBE_PYTHON": sys.executable})
    ran = [each for each in league["contestants"] if each["outcome"] == "ran"]
    assert {each["name"] for each in ran if each["ledger_ns"]["kernel"]} == set(names)
