"""`kprobe native` checks its twin of real programs, and agrees with twins written by hand."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest
from hardware import command_for
from support import ROOT, kprobe, run
from test_libraries import command_of

STEPS = Path(__file__).parent / "steps"
RUNGS = ["step_ns", "waiting_ns", "native_ns", "graph_ns"]
pytestmark = pytest.mark.alone


def ladder(directory, *command, **options):
    """Leaves the result in `directory`, for a look at the figures."""
    path = directory / "native.json"
    arguments = ["--timeout", "200s", "--format", "json", "-o", path, "--", *command]
    kprobe("native", *arguments, **options)
    result = json.loads(path.read_text())
    assert result["check"]["result"] in ("identical", "varies") and result["check"]["changed_bytes"]
    assert all(result[rung] > 0 for rung in RUNGS)
    assert 0.9 * result["native_ns"] < result["waiting_ns"] < 1.1 * result["step_ns"]
    assert 0 < result["kernel_ns"] < result["step_ns"]
    return result


@pytest.mark.parametrize("name", ["taichi_matvec", "numba_heat", "jax_descent"])
def test_a_framework_gets_a_checked_ladder(tmp_path, name):
    result = ladder(tmp_path, *command_for(STEPS / f"{name}.py", tmp_path))
    assert result["check"]["result"] == "identical"


@pytest.mark.parametrize("name", ["cupy_cg", "llama", "headless"])
def test_a_library_gets_a_checked_ladder(tmp_path, name):
    command = command_of(name)
    if name == "headless":
        command[-1] = command[-1].with_name("mpm88.py")
    ladder(tmp_path, *command)


@pytest.mark.parametrize("name", ["inference", "training", "recurrent"])
def test_the_graph_is_as_fast_as_one_written_by_hand(tmp_path, name):
    command = [*command_for(STEPS / "torch_step.py", tmp_path), name]
    by_hand = float(run([*command, "graph"]).stdout)
    print("by hand", by_hand)
    assert ladder(tmp_path, *command)["graph_ns"] == pytest.approx(by_hand, rel=0.1)


def test_the_twin_of_the_references_kernel_is_as_fast_as_the_reference(tmp_path):
    if not importlib.util.find_spec("cupy"):
        pytest.skip("needs cupy")
    setting = ["--size", 1024, "--block", 256, "--type", "float32", "--step", "read"]
    league = kprobe("ref", "matvec", *setting, "--with", "native", "--format", "json")
    reference = json.loads(league.stdout)["contestants"][0]["step_ns"]
    print("reference", reference)
    twins, requests = ROOT / "kernels/twins", tmp_path / "requests"
    requests.write_text("\n0 5000\n")
    command = [sys.executable, twins / "launcher.py", twins / "matvec_cupy.py"]
    command += ["matvec", "cupy", "1024", "1024", "float32", "256", "1", "lrw"]
    with requests.open() as given:
        done = kprobe(
            "native", "--timeout", "200s", "--format", "json", "--", *command, stdin=given
        )
    (tmp_path / "native.json").write_text(done.stdout)
    assert json.loads(done.stdout)["waiting_ns"] == pytest.approx(reference, rel=0.1)
