from pathlib import Path

import pytest
from hardware import command_for, keep_recording, nsight_kernels, record
from support import check_annotated_lines, report, run, warning_kinds

PROGRAMS = Path(__file__).parent / "programs"
SOURCES = sorted(path for path in PROGRAMS.iterdir() if path.is_file())


def result_of(done):
    (line,) = [line for line in done.stdout.splitlines() if line.startswith("result")]
    return line


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_framework_is_recorded_whole_and_unharmed(source, tmp_path):
    command = command_for(source, tmp_path)
    keep_recording(source.stem, command, tmp_path)
    bare = result_of(run(command))
    assert result_of(record(command, tmp_path / "full", "full")) == bare
    assert result_of(record(command, tmp_path / "host", "host")) == bare
    full, host = report(tmp_path / "full"), report(tmp_path / "host")

    assert (full["mode"], host["mode"]) == ("full", "host")
    assert full["complete"]
    assert set(warning_kinds(full)) <= {"clock-skew", "uncalibrated", "other-phases"}, full[
        "warnings"
    ]
    assert full["counts"]["kernels_without_call"] == 0
    for key in ("launches", "graph_launches", "scalar_reads", "scalar_writes"):
        assert host["counts"][key] == full["counts"][key]
    if source.stem != "torch_libraries":
        check_annotated_lines(full, source)
        check_annotated_lines(host, source)

    expected = {symbol: count for symbol, (count, _) in nsight_kernels(command, tmp_path).items()}
    assert {kernel["symbol"]: kernel["count"] for kernel in full["kernels"]} == expected
    assert full["counts"]["kernels"] == sum(expected.values())
    print(f"{source.stem}: {sum(expected.values())} kernels, {host['counts']['launches']} launches")


@pytest.mark.alone
@pytest.mark.parametrize("name", ["static_runtime.cu", "taichi_matmul.py"])
def test_durations_agree_with_nsight(name, tmp_path):
    command = command_for(PROGRAMS / name, tmp_path)
    expected = nsight_kernels(command, tmp_path)
    record(command, tmp_path / "full", "full")
    kernels = [
        kernel
        for kernel in report(tmp_path / "full")["kernels"]
        if kernel["count"] >= 100 and expected[kernel["symbol"]][1] >= 10_000
    ]
    assert len(kernels) >= 2
    for kernel in kernels:
        print(kernel["name"], kernel["median_ns"], "against", expected[kernel["symbol"]][1])
        assert kernel["median_ns"] == pytest.approx(expected[kernel["symbol"]][1], rel=0.03)
