"""Programs that use real libraries end under kprobe as they do without it."""

import importlib.util
import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hardware import cupti_variables
from libraries_seen import CHECKS
from support import LIBRARY, RECORDINGS, kprobe, report, reports, run

SOURCES = Path(__file__).parent / "libraries"
NEEDS = {
    "diffrax_ode": "diffrax",
    "numpyro_nuts": "numpyro",
    "pyg_graph": "torch_geometric",
    "pyg_gcn": "torch_geometric",
    "compiled": "transformers",
    "cupy_cg": "cupy",
    "flax_train": "flax",
    "headless": "taichi",
    "hf_trainer": "transformers",
    "llama": "transformers",
    "server": "transformers",
}
WITH_GRAPHS = ["diffrax_ode", "numpyro_nuts", "pyg_graph"]
SHARING = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TI_SKIP_VERSION_CHECK": "ON"}
SHARING["TICK_LOCK"] = Path(tempfile.gettempdir(), "kprobe-tests.lock")
ALARMING = {"no-device-times", "lost-device-times", "incomplete", "dropped", "unmatched-kernels"}


def command_of(name):
    library = importlib.util.find_spec(NEEDS[name]) or pytest.skip(f"needs {NEEDS[name]}")
    arguments = {
        "compiled": ["reduce-overhead"],
        "headless": [100, Path(library.origin).parent / "examples/simulation/pbf2d.py"],
    }
    return ["python", SOURCES / f"{name}.py", *arguments.get(name, [])]


def results_of(command, variables):
    """What the program computed, without its own timings."""
    lines = run(
        command, SHARING | {"FIX": "cm" * ("pyg_graph" in str(command))} | variables
    ).stdout.splitlines()
    (line,) = [line for line in lines if line.startswith("STEP ")]
    return {key: value for key, value in json.loads(line[5:]).items() if not key.endswith("_ms")}


@pytest.mark.parametrize(
    ("name", "cupti"),
    [(name, "") for name in NEEDS] + [(n, cupti) for n in WITH_GRAPHS for cupti in ("12", "LATER")],
)
def test_program_ends_as_it_does_bare(tmp_path, name, cupti):
    command = command_of(name)
    modes = {mode: {"KPROBE_MODE": mode} for mode in ("auto", "full", "host")}
    if name in WITH_GRAPHS:
        modes["often"] = {"KPROBE_TIMED_PERCENT": 50}
    if cupti:
        del modes["host"]
    variables = [
        {"LD_PRELOAD": LIBRARY, "KPROBE_OUTPUT": tmp_path / mode, **cupti_variables(cupti), **own}
        for mode, own in modes.items()
    ]
    with ThreadPoolExecutor() as pool:
        bare, *recorded = pool.map(lambda each: results_of(command, each), [{}, *variables])
    slack = 0.1 * name.startswith("pyg")  # atomics make its loss differ from run to run
    for results in recorded:
        assert results == {key: pytest.approx(bare[key], rel=0.05, abs=slack) for key in bare}
    for mode in modes:
        process = max(reports(tmp_path / mode), key=lambda each: each["counts"]["launches"])
        assert not [warning for warning in process["warnings"] if warning["kind"] in ALARMING]
        assert mode == "host" or process["counts"]["kernels"]


@pytest.mark.alone
@pytest.mark.parametrize("name", CHECKS)
def test_the_time_between_calls_is_explained(tmp_path, name):
    library = NEEDS.get(name, "torch")
    if not importlib.util.find_spec(library):
        pytest.skip(f"needs {library}")
    command = ["python", SOURCES / f"{name}.py", *["default"] * (name == "compiled")]
    kprobe("run", "-o", tmp_path / "traces", "--", *command)
    trace = max((tmp_path / "traces").iterdir(), key=lambda path: path.stat().st_size)
    if os.environ.get("KPROBE_TEST_KEEP"):
        shutil.copy(trace, RECORDINGS / "libraries" / f"{name}.kpt")
    CHECKS[name](report(trace), SOURCES / f"{name}.py")
