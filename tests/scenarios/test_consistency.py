"""No report contradicts itself, over every recording and over random programs."""

import random

import pytest
from explained import explain
from foreign import SHARED
from support import RECORDINGS, as_json

TRACES = sorted([*RECORDINGS.rglob("*.kpt"), *RECORDINGS.rglob("*.json.gz"), *SHARED.rglob("*.gz")])
# Their fixes shorten or remove the device's own work, or let it overlap.
CHANGE_DEVICE_WORK = {"round-trip-copy", "pageable-copy", "blocking-copy", "default-stream"}
CHANGE_DEVICE_WORK |= {"managed-memory", "setup-in-loop", "hot-kernel"}


def check(process, streams):
    if not process["window_ns"] or process["window_busy_ns"] is None:
        return
    ledger, found = process["ledger_ns"], process["findings"]
    untraced = process["window_ns"] - ledger["probe"]
    busy = process["window_busy_ns"] / untraced
    assert not (process["verdict"] == "host-bound" and busy >= 0.85)
    for index, finding in enumerate(found):
        assert all(other < index for other in finding["requires"])
        gain = finding["speedup"]
        if gain is None:
            continue
        assert gain >= max((found[other]["speedup"] for other in finding["requires"]), default=1)
        if finding["rule"] not in CHANGE_DEVICE_WORK:
            assert 1 / gain >= 0.95 * ledger["kernel"] / untraced / streams, finding
    if process["verdict"] != "gpu-bound":
        assert all(finding["speedup"] for finding in found if finding["rule"] == "hot-kernel")
    loop = process["loop"]
    if loop and loop["native_step_ns"]:
        assert loop["graph_step_ns"] <= loop["native_step_ns"]
    one_line = [(f["rule"], f["site"], f["state"], f["advice"]) for f in found if f["speedup"]]
    assert all(one_line.count(each) == 1 or each[0] == "slow-call" for each in one_line)
    copies = [f["site"] for f in found if f["rule"] in ("round-trip-copy", "blocking-copy")]
    assert not any(copies.count(site) > 1 for site in copies)


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace.name)
def test_recordings(trace):
    for process in as_json("report", trace)["processes"]:
        check(process, 2 if "two_streams" in trace.name else 1)


def statement(chance):
    time, size = 10 ** chance.randrange(3, 7), 4 ** chance.randrange(1, 11)
    stream = chance.choice(["0", "0", "streams[0]", "streams[1]"])
    launch = f"run(kernels[{chance.randrange(4)}], {stream})"
    return chance.choice(
        [
            launch,
            f"for _ in range({chance.randrange(3, 30)}): work(8000); {launch}",
            f"work({time})",
            f"sync({stream})",
            f'call("cuMemcpyDtoH_v2", host, data, {size})',
            f'call("cuMemcpyHtoD_v2", data + (1 << 23), host + (1 << 23), {size})',
            f'call("cuMemFree_v2", device({size + 4096}))',
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_programs(tmp_path, seed):
    chance = random.Random(seed)
    lines = ["run(kernels[0])", *(statement(chance) for _ in range(chance.randrange(2, 7)))]
    body = 'kernels = [kernel(f"k{n}", 10 ** (n + 3)) for n in range(4)]\n'
    body += "streams = [new_stream(False), new_stream(False)]\nfor step in range(20):\n"
    body += "".join(f"    {line}\n" for line in lines) + "sync()\n"
    process = explain(tmp_path, body)
    assert process["findings"] or process["verdict"] != "gpu-bound"
    check(process, 1 + sum(f"streams[{n}]" in "".join(lines) for n in range(2)))
