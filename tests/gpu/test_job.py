"""A real job of four ranks on one GPU."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from hardware import command_for
from support import kprobe, line_of

SOURCE = Path(__file__).parent / "jobs/torch_straggler.py"
LAUNCHERS = {
    "mpirun": ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 4, sys.executable],
    "torchrun": ["torchrun", "--nproc-per-node=4", "--master-addr=127.0.0.1"],
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_straggler_is_named_with_its_line(tmp_path, launcher):
    _, script = command_for(SOURCE, tmp_path)
    if not shutil.which(launcher):
        pytest.skip(f"needs {launcher}")
    program = [*LAUNCHERS[launcher], script, tmp_path / "rendezvous"]
    traces = tmp_path / "traces"
    done = kprobe("run", "-o", traces, "--", *program, env={"GLOO_SOCKET_IFNAME": "lo"})
    assert "STRAGGLER  rank 2 " in done.stderr
    job = json.loads(kprobe("report", traces, "--format", "json").stdout)["job"]
    assert job["processes"] == job["world_size"] == 4
    assert job["straggler"]["place"] == f"before {SOURCE.name}:{line_of(SOURCE, '# late')}"
    assert job["straggler"]["excess_ns"] == pytest.approx(5_000_000, rel=0.25)
