"""kprobe calibrate, with its workers on the stand-in driver and the real clock."""

import pytest
from standin import ENVIRONMENT, PROGRAMS
from support import kprobe, report, warning_kinds


@pytest.fixture
def env(tmp_path):
    (tmp_path / "tmp").mkdir()
    return {**ENVIRONMENT, "XDG_CACHE_HOME": tmp_path / "cache", "TMPDIR": tmp_path / "tmp"}


def run_and_report(directory, env):
    done = kprobe("run", "-o", directory, "--", PROGRAMS / "ranges", env=env)
    return done.stderr, report(directory)


def test_run_calibrates_once_and_traces_carry_the_result(tmp_path, env):
    first, process = run_and_report(tmp_path / "first", env)
    second, _ = run_and_report(tmp_path / "second", env)
    assert ("calibrated this machine" in first, "calibrated" in second) == (True, False)
    for name, cost in process["costs"].items():
        assert cost["source"] == "calibration" or name.startswith(("resting_", "whole_graph_"))
    assert "uncalibrated" not in warning_kinds(process)
    assert not list((tmp_path / "tmp").iterdir())


def test_without_cupti_the_warning_gives_the_command_that_mends_it(tmp_path, env):
    assert "No CUPTI" in kprobe("calibrate", env={**env, "KPROBE_CUPTI": "missing"}).stdout
    _, process = run_and_report(tmp_path / "traces", env)
    (warning,) = [w for w in process["warnings"] if w["kind"] == "uncalibrated"]
    assert f"KPROBE_CUPTI={env['KPROBE_CUPTI']} kprobe calibrate" in warning["message"]


def test_with_no_gpu_it_fails_in_one_line_and_saves_nothing(tmp_path, env):
    done = kprobe("calibrate", env={**env, "STANDIN_FAULTS": "no-device"}, status=2)
    assert done.stderr.count("\n") == 1 and "cuInit" in done.stderr
    assert [path.suffix for path in (tmp_path / "cache/kprobe").iterdir()] == [".lock"]
