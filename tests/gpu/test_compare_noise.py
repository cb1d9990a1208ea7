"""Whether compare cries wolf on a real machine, and whether it finds a real tenth."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hardware import command_for
from support import ROOT, kprobe, report
from validation import Contestant

pytestmark = pytest.mark.alone
HOST, DEVICE, RUNS = 25_000, 45_000, 10


def record_in_turn(program, sizes, directory):
    """Processes start up together, and then run one after another."""
    directory.mkdir()
    runs = [
        Contestant([*program, *map(str, size)], directory / str(number), "record")
        for number, size in enumerate(sizes)
    ]
    for action in (Contestant.await_ready, Contestant.take_turn):
        for run in runs:
            action(run)
    with ThreadPoolExecutor(len(runs)) as pool:
        list(pool.map(Contestant.finish, runs))
    return [run.traces for run in runs]


def compare(reference, subject):
    arguments = ["--reference", *reference, "--subject", *subject, "--format", "json"]
    return json.loads(kprobe("compare", *arguments).stdout)


def test_noise_and_a_planted_tenth(tmp_path):
    program = command_for(ROOT / "tests/gpu/workloads/planted.cu", tmp_path)
    plain = (HOST, DEVICE)
    same = record_in_turn(program, [plain] * 4 * RUNS, tmp_path / "first")
    ledger = sum((Counter(report(trace)["ledger_ns"]) for trace in same), Counter())
    tenth = (sum(ledger.values()) - ledger["probe"]) / 10
    host = round(HOST * (1 + tenth / ledger["program"])), DEVICE
    kernel = HOST, round(DEVICE * (1 + tenth / ledger["kernel"]))
    planted = record_in_turn(program, [host, plain, kernel] * RUNS, tmp_path / "slower")
    same += record_in_turn(program, [plain] * 4 * RUNS, tmp_path / "second")

    single = Counter(compare([a], [b])["verdict"] for a, b in zip(same[::2], same[1::2]))
    starts = [batch + offset for batch in (0, 4 * RUNS) for offset in range(20)]
    spans = [same[start : start + 2 * RUNS] for start in starts]
    repeated = Counter(compare(span[::2], span[1::2])["verdict"] for span in spans)
    found = {
        "host": compare(planted[1::3], planted[::3]),
        "kernel": compare(planted[1::3], planted[2::3]),
    }
    print("one run a side:", single, "ten:", repeated)
    for cause, result in found.items():
        print(cause, *(result[key] for key in ("verdict", "cause", "ratio", "ratio_interval")))

    for verdicts in (single, repeated):
        assert verdicts.total() == 40 and verdicts["slower"] + verdicts["faster"] <= 4
    for cause, result in found.items():
        assert (result["verdict"], result["cause"]) == ("slower", cause)
