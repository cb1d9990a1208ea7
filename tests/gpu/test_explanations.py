import os
import shutil

import cases
import pytest
from hardware import command_for
from support import RECORDINGS, ROOT, kprobe, report
from validation import run_cases
from workloads import CHECKS, SOURCES

pytestmark = pytest.mark.alone
KEEP = os.environ.get("KPROBE_TEST_KEEP")


@pytest.fixture(autouse=True, scope="module")
def calibrated():
    kprobe("calibrate")


def record_as(source, directory):
    kprobe("run", "-o", directory, "--", *command_for(source, directory))
    (trace,) = directory.glob("*.kpt")
    trace = trace.rename(directory / f"{source.stem}.kpt")
    if KEEP:
        shutil.copy(trace, RECORDINGS)
    return trace


@pytest.mark.parametrize("name", CHECKS)
def test_real_workloads(name, tmp_path):
    CHECKS[name](record_as(SOURCES / f"{name}.py", tmp_path))


def test_the_example(tmp_path):
    process = report(record_as(ROOT / "examples/particles.py", tmp_path))
    assert (process["verdict"], process["loop"]["steps"]) == ("host-bound", 1000)
    assert (process["findings"][0]["rule"], process["findings"][0]["count"]) == ("scalar-access", 4)
    # Its 15,000 operations outlast the first window, so the run itself shows what timing costs.
    assert process["counts"]["between_windows"] > 0
    sources = [process["costs"][cost]["source"] for cost in ("launch", "probe_launch")]
    assert sources == ["calibration", "trace"]


def test_the_validation_cases(tmp_path):
    measured = run_cases(cases.SOURCES, tmp_path)
    outcomes = cases.assess_all(tmp_path, measured)
    if KEEP:
        (RECORDINGS / "cases").mkdir(exist_ok=True)
        for path in (*tmp_path.glob("*.kpt"), tmp_path / "measured.json"):
            shutil.copy(path, RECORDINGS / "cases")
    print(cases.table(outcomes), cases.errors_of(outcomes), sep="\n")
    print(cases.untraced_errors(measured))
    cases.check(outcomes)
    cases.check_known_times(tmp_path)
    cases.check_untraced(measured)
