"""Pages of managed memory that migrate in each step."""

import gzip
from textwrap import dedent

import kpt
import pytest
from explained import explain, findings
from generated import text_of
from standin import WAIT_FOR_TRACE
from support import RECORDINGS, report

TOUCH = "driver.standin_migrate(1, 3_000_000); work(3_000_000)"
STEP = """
k = kernel("k", {kernel})
for step in range({steps}):
    {touch}
    run(k); work(2000); driver.standin_migrate(0, 1_000_000)
    sync()
    {pause}
"""


def program(touch=TOUCH, kernel=1_100_000, steps=30, pause="", memory="managed"):
    step = STEP.format(touch=touch, kernel=kernel, steps=steps, pause=pause)
    return f"{dedent(WAIT_FOR_TRACE)}\n{memory}(1 << 20)\n{step}"


def migrations(directory):
    (trace,) = directory.glob("*.kpt")
    return kpt.read(trace).migrations


def test_both_ways_is_one_finding_and_its_sync_stays(tmp_path):
    process = explain(tmp_path, program())
    worthwhile = [found for found in findings(process, tmp_path) if found[2] >= 1.05]
    assert [rule for rule, _, _ in worthwhile] == ["managed-memory"]
    assert 1 / worthwhile[0][2] == pytest.approx(107 / 4107, abs=0.005)
    assert "1.05 MB migrate to the host and of 1.05 MB to the GPU" in text_of(tmp_path)
    assert "keep the sync" in process["findings"][0]["advice"]


def test_one_way_blames_the_kernel_that_waits(tmp_path):
    process = explain(tmp_path, program(touch="pass"))
    rule, line, gain = findings(process, tmp_path)[0]
    assert (rule, line[:6]) == ("managed-memory", "run(k)")
    assert 1 / gain == pytest.approx(107 / 1107, abs=0.01)
    assert "cudaMemPrefetchAsync" in process["findings"][0]["advice"]


def test_first_touches_are_no_finding(tmp_path):
    body = f"managed(1 << 20)\n{TOUCH}\nk = kernel('k', 100_000)\n"
    body += "for step in range(30):\n    run(k); work(2000)\n"
    body += "    step or driver.standin_migrate(0, 90_000)\n    sync()"
    process = explain(tmp_path, body)
    assert len(migrations(tmp_path)) == 2
    assert "managed-memory" not in [finding["rule"] for finding in process["findings"]]


def test_the_watch_ends_once_a_pattern_shows_and_its_steps_are_left_out(tmp_path):
    process = explain(
        tmp_path, program(steps=40, pause='step == 11 and wait_for_count("kernels", 12)')
    )
    assert 24 <= len(migrations(tmp_path)) <= 26
    assert process["window_steps"] <= 28
    assert process["findings"][0]["rule"] == "managed-memory"


@pytest.mark.parametrize(
    ("memory", "faults"),
    [("device", ""), ("managed", "cuptiActivityConfigureUnifiedMemoryCounter")],
)
def test_nothing_is_watched_without_managed_memory_or_counters(tmp_path, memory, faults):
    process = explain(tmp_path, program(memory=memory), faults=faults)
    assert not migrations(tmp_path) and process["counts"]["kernels"] == 30


def test_migrations_in_an_nsight_export_are_no_copies(tmp_path):
    export = tmp_path / "managed.sqlite"
    export.write_bytes(gzip.decompress((RECORDINGS / "imported/managed.sqlite.gz").read_bytes()))
    process = report(export)
    assert process["findings"][0]["rule"] == "managed-memory"
    assert process["findings"][0]["speedup"] > 10 and process["ledger_ns"]["copy"] == 0
