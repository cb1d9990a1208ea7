"""From the sampler to the report, against a stopwatch. These tests use the real clock."""

import json
from collections import Counter

import interpreters
import kpt
import pytest
from standin import PROGRAMS, SOURCES, record, record_script
from support import check_ledger, line_of

pytestmark = pytest.mark.stopwatch

STEP = """
    import dispatch, gc, json, threading, time
    init()
    long = kernel("long", 60_000_000)
    heap, libc = [[] for _ in range(100_000)], ctypes.CDLL(None)
    gc.disable()
    go, spent = threading.Semaphore(0), {}
    def rival():
        while go.acquire():
            ctypes.PyDLL(None).usleep(10_000)  # holder
    threading.Thread(target=rival, daemon=True).start()
    def lap(part):
        global last
        now = time.monotonic_ns()
        spent[part], last = spent.get(part, 0) + now - last, now
    last = time.monotonic_ns()
    for step in range(60):
        for i in range(150_000): x = i * i  # arithmetic
        lap("arithmetic")
        time.sleep(0.008)  # sleep
        lap("sleep")
        gc.collect()  # collection
        lap("collection")
        go.release(); libc.usleep(1000)  # rival
        lap("rival")
        dispatch.run(0.008)  # dispatch
        lap("dispatch")
        launch(long)
        dispatch.run(0.010)  # hidden
        sync()
        lap("device")
    del spent["device"]
    print(json.dumps(spent))
"""


# test_sampler.py checks the samples of such a step in every version.
@pytest.mark.parametrize("version", ["3.9", "3.12", "3.14t"])
def test_each_part_of_a_step_is_on_its_line_with_its_state(tmp_path, version):
    python = interpreters.find(version) or pytest.skip(f"needs Python {version}")
    recording = record_script(tmp_path, STEP, python, virtual=False)
    process, spent = recording.report(), json.loads(recording.stdout)
    check_ledger(process)
    lines = (tmp_path / "script.py").read_text().splitlines()

    def part_at(site):
        return lines[site["line"] - 1].partition("# ")[2]

    parts, states = Counter(), {part: Counter() for part in spent}
    for row in process["program"]:
        parts[part_at(row["site"])] += row["ns"] / process["ledger_ns"]["program"]
        states.get(part_at(row["site"]), Counter())[row["state"]] += row["ns"]
    truth = {part: time / sum(spent.values()) for part, time in spent.items()} | {"hidden": 0}
    assert {part: parts[part] for part in truth} == pytest.approx(truth, abs=0.05)

    expected = {"arithmetic": "running", "sleep": "blocked", "collection": "gc"}
    expected |= {"dispatch": "running"} | ({} if version.endswith("t") else {"rival": "gil"})
    assert {part: states[part].most_common(1)[0][0] for part in expected} == expected
    stalls = {part_at(each["site"]): each for each in process["findings"] if each["state"]}
    for part, state in expected.items():
        assert stalls["holder" if part == "rival" else part]["state"] == state
    assert stalls["dispatch"]["via"][0]["package"] == "dispatch" and "hidden" not in stalls


def test_each_function_of_a_c_program_has_its_share_and_its_stall(tmp_path):
    recording = record([PROGRAMS / "native-parts", 300], tmp_path, virtual=False)
    if kpt.properties(recording.records()).get("native_samples") != "yes":
        pytest.skip("perf_event_open is not allowed")
    process, clock = recording.report(), json.loads(recording.stdout)
    check_ledger(process)
    callers = {"by_value": "sorting", "now": "spinning"}
    found = Counter()
    for row in process["program"]:
        function = row["site"]["function"]
        found[callers.get(function, function)] += row["ns"] / process["ledger_ns"]["program"]
    parts = ["arithmetic", "sorting", "spinning", "sleeping"]
    truth = {part: clock[part] / (clock["end"] - clock["start"]) for part in parts}
    assert {part: found[part] for part in parts} == pytest.approx(truth, abs=0.05)

    stalls = {(each["site"]["line"], each["state"]) for each in process["findings"]}
    source = SOURCES / "native_parts.c"
    assert (line_of(source, "CHECK(poll("), "blocked") in stalls
    assert (line_of(source, "        sorting();"), "running") in stalls
