"""Vulkan and OpenGL on the GPU's own driver."""

import re

import pytest
from hardware import command_for, record
from support import ROOT, check_annotated_lines, check_ledger, report, run, warning_kinds

SCRIPT = ROOT / "tests/shaders/taichi_anywhere.py"


@pytest.mark.parametrize("arch", ["vulkan", "opengl"])
def test_taichi_is_counted_and_timed(tmp_path, monkeypatch, arch):
    monkeypatch.setenv("EGL_PLATFORM", "surfaceless")
    command = [*command_for(SCRIPT, tmp_path), arch]
    assert record(command, tmp_path, "auto").stdout == run(command).stdout
    process = report(tmp_path)
    check_annotated_lines(process, SCRIPT)
    check_ledger(process)
    timed = {re.sub(r"_c?\d.*", "", k["name"]): k["duration"]["count"] for k in process["kernels"]}
    assert (timed["warm"], timed["halve"], timed["snode_reader"]) == (50, 50, 100)
    assert set(warning_kinds(process)) <= {"uncalibrated"}
