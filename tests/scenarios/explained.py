"""Records scripts with a calibration that is true of the stand-in, where recording is free."""

import socket
import textwrap

from standin import CALL_COST, LATENCY, LAUNCH_COST, record_script
from support import report

PROBES = "record callback launch copy read sync round_trip kernel_gap graph_node graph_gap"
COSTS = {
    "launch": LAUNCH_COST,
    "sync": CALL_COST,
    "round_trip": LAUNCH_COST + LATENCY + 1000 + CALL_COST,
    "kernel_gap": 0,
    "graph_launch": LAUNCH_COST,
    "graph_gap": 0,
    "upload_mib": 20_000,
    "download_mib": 20_000,
    **{f"probe_{name}": 0 for name in PROBES.split()},
}
PRELUDE = """
init()
data, host = device(1 << 24), pageable(1 << 24)
from functools import partial
run = partial(launch, grid=(1024, 1, 1), block=(128, 1, 1))
"""


def calibrate(directory, **costs):
    cache = directory / "cache/kprobe"
    cache.mkdir(parents=True, exist_ok=True)
    lines = [f"{name}={value}\n" for name, value in {**COSTS, **costs}.items()]
    (cache / f"calibration-{socket.gethostname()}").write_text("".join(lines))
    return cache.parent


def explain(directory, body, *arguments, costs=None, **options):
    directory.mkdir(exist_ok=True)
    cache = calibrate(directory, **(costs or {}))
    record_script(directory, PRELUDE + textwrap.dedent(body), XDG_CACHE_HOME=cache, **options)
    process = report(directory, *arguments)
    if not costs and options.get("mode") != "auto":
        assert process["ledger_ns"]["probe"] == 0  # all that the virtual clock charged for it
    return process


def per_step(process):
    ledger = process["ledger_ns"]
    return {name: ns / process["window_steps"] for name, ns in ledger.items() if ns}


def findings(process, directory):
    """(rule, the text of the line blamed, speedup), in rank order. Hot kernels are no waste."""
    lines = (directory / "script.py").read_text().splitlines()
    return [
        (finding["rule"], lines[finding["site"]["line"] - 1].strip(), finding["speedup"])
        for finding in process["findings"]
        if finding["rule"] != "hot-kernel"
    ]
