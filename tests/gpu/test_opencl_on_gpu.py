"""NVIDIA's OpenCL: the program sees no difference, and the cost of events is taken back out."""

import os
import statistics

import pytest
from hardware import keep_recording, record
from support import ROOT, check_annotated_lines, kprobe, report, run

SOURCES = ROOT / "tests/opencl"


@pytest.fixture(autouse=True)
def nvidia_platform(monkeypatch, tmp_path_factory):
    """Containers often have the driver but not the file that lists it."""
    vendors = tmp_path_factory.mktemp("vendors")
    (vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    monkeypatch.setenv("OCL_ICD_VENDORS", f"{vendors}{os.sep}")
    monkeypatch.setenv("ON_GPU", "1")


def build(name, directory):
    program = directory / name
    command = ["cc", "-g", "-O2", f"-I{ROOT}", SOURCES / f"{name}.c", "-o", program, "-lOpenCL"]
    if run(command, status=None).returncode:
        pytest.skip("needs OpenCL's headers and a loader")
    return program


def test_counts_and_lines(tmp_path):
    command = [build("loop", tmp_path)]
    record(command, tmp_path, "full")
    process = report(tmp_path)
    check_annotated_lines(process, SOURCES / "loop.c")
    assert (process["counts"]["kernels"], process["counts"]["copies"]) == (200, 1400)
    assert process["findings"][0]["rule"] == "scalar-access"
    keep_recording("opencl_loop", command, tmp_path)


def test_the_program_sees_no_difference(tmp_path):
    program = build("unchanged", tmp_path)
    assert record([program], tmp_path, "full").stdout == run([program]).stdout


@pytest.mark.alone
@pytest.mark.parametrize("step", ["l 1", "lf 1", "lr 1", "wl 1", "c 1", "l 8000", "lr 8000"])
def test_the_step_without_kprobe(tmp_path, step):
    command = [build("steps", tmp_path), *step.split()]
    bare = [int(run(command).stdout)]
    record(command, tmp_path, "auto")
    bare.append(int(run(command).stdout))
    untraced = report(tmp_path)["loop"]["untraced_step_ns"]
    print(f"{step}: {untraced} ns without kprobe, by the report; bare {bare}")
    assert untraced == pytest.approx(statistics.mean(bare), rel=0.25)


def test_the_twin_runs_on_the_gpu(tmp_path):
    print(kprobe("ref", "matvec", "--with", "opencl", "--keep", tmp_path).stdout)
    (kept,) = tmp_path.glob("*/opencl")
    assert "NVIDIA" in kprobe("report", kept).stdout
