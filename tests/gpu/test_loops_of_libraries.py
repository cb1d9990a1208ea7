"""Real programs get the count and the step of their own stopwatch, in the same run."""

import importlib.util
import json
from pathlib import Path

import pytest
from support import kprobe, reports
from test_libraries import NEEDS, SHARING, command_of

EXAMPLES = ["pbf2d", "mpm88", "stable_fluid"]
PROGRAMS = [name for name in NEEDS if name not in ("headless", "numpyro_nuts")]


def measure(directory, name):
    if name in EXAMPLES:
        command = command_of("headless")
        package = Path(importlib.util.find_spec("taichi").origin).parent
        command[-1] = package / f"examples/simulation/{name}.py"
        command += ["--arch", "cuda"] * (name == "stable_fluid")
    else:
        command = command_of(name)
    env = SHARING | {"FIX": "cm" * (name == "pyg_graph")}
    printed = kprobe("run", "-o", directory, "--", *command, env=env).stdout
    (line,) = [line for line in printed.splitlines() if line.startswith("STEP ")]
    process = max(reports(directory), key=lambda each: each["counts"]["launches"])
    return process, json.loads(line[5:])


@pytest.mark.alone
@pytest.mark.parametrize("name", PROGRAMS + EXAMPLES)
def test_the_loop_is_the_stopwatchs(tmp_path, name):
    process, watch = measure(tmp_path, name)
    loop, steps = process["loop"], watch["steps"]
    if name == "llama":
        assert loop["steps"] == 5 * watch["tokens_per_tick"]
        (tokens,) = [each for each in process["loops"] if each["steps"] == loop["steps"]]
        assert tokens["name"] == "decode" and tokens["first_ns"]
        loop, steps = process["loops"][tokens["parent"]], steps - 1  # it ticks before the first
    assert loop["steps"] == steps
    assert (loop["idle_ns"] > 0) == (name == "server")
    median = watch["service_p50_ms" if name == "server" else "median_ms"]
    assert loop["step_ns"] == pytest.approx(median * 1e6, rel=0.1)
