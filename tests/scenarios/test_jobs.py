"""The summary of a job of several processes."""

import shutil

import pytest
from generated import finding_at, generate, text_of
from support import RECORDINGS, ROOT, as_json, kprobe, report

GPU_BOUND = {"steps": 30, "kernel": 9000, "gap": 2000}


@pytest.mark.parametrize("nccl", [1, 0], ids=["nccl", "waits-on-the-host"])
@pytest.mark.parametrize(
    "cause, account, place",
    [("slow_host", "program", "before train.py:12"), ("slow_kernel", "kernel", "in layer_3")],
)
def test_the_straggler_and_why(tmp_path, nccl, cause, account, place):
    generate(tmp_path, steps=30, ranks=12, nccl=nccl, slow_rank=10, **{cause: 900_000})
    whole = as_json("report", tmp_path)
    straggler = whole["job"]["straggler"]
    assert [process["rank"] for process in whole["processes"]] == list(range(12))
    assert (whole["job"]["processes"], whole["job"]["hosts"]) == (12, 2)
    assert (straggler["process"], straggler["rank"], straggler["host"]) == (10, 10, "node1")
    assert (straggler["account"], straggler["place"]) == (account, place)
    assert straggler["excess_ns"] == pytest.approx(900_000, rel=0.03)

    text = text_of(tmp_path)
    assert f"STRAGGLER {straggler['summary']}" in text
    assert text.count("Whole run") == 1 and "train.py · rank 10 ·" in text


def test_nccl_kernels_are_communication(tmp_path):
    generate(tmp_path, **GPU_BOUND, ranks=2, slow_rank=1, slow_kernel=400_000)
    whole = as_json("report", tmp_path)
    waiting, slow = whole["processes"]
    for process, expected in (waiting, 450_000), (slow, 50_000):
        assert process["window_communication_ns"] == expected * process["window_steps"]
        assert process["ledger_ns"]["kernel"] > process["window_communication_ns"]
    spread = whole["job"]["per_step_ns"]["communication"]
    assert (spread["least"], spread["most"], spread["least_process"]) == (50_000, 450_000, 1)
    assert whole["job"]["straggler"]["rank"] == 1
    assert [k["name"][:4] for k in waiting["kernels"] if k["communication"]] == ["nccl"]
    assert "communication 450 µs" in text_of(waiting["trace"])


def test_a_balanced_job_merges_its_findings(tmp_path):
    generate(tmp_path, steps=30, ranks=5)
    whole = as_json("report", tmp_path)
    (merged,) = [f for f in whole["job"]["findings"] if f["rule"] == "launch-bound"]
    gains = sorted(finding_at(each, "launch-bound", 10)["speedup"] for each in whole["processes"])
    assert (merged["processes"], merged["site"]["line"]) == (5, 10)
    assert (merged["speedup"], merged["best_speedup"]) == pytest.approx((gains[2], gains[4]))
    assert whole["job"]["straggler"] is None and whole["job"]["verdicts"] == {"host-bound": 5}
    assert "BALANCED" in text_of(tmp_path)


def test_a_real_job_under_torchrun():
    """Four ranks of tests/gpu/recorder/torch_ranks.py on one H100. Rank 2 sleeps 10 ms a step."""
    job = as_json("report", RECORDINGS / "gloo")["job"]
    assert (job["straggler"]["rank"], job["straggler"]["place"]) == (2, "before torch_ranks.py:17")
    assert job["straggler"]["excess_ns"] == pytest.approx(10_000_000, rel=0.1)
    assert job["findings"][0]["processes"] == 4
    assert job["findings"][0]["site"]["line"] == 18 and "NCCL" in job["findings"][0]["advice"]


def test_each_device_has_its_share(tmp_path):
    generate(tmp_path, steps=30, devices=3, launches=4, kernel=200_000, reads=0)
    process = report(tmp_path)
    first, second, third = (device["window_busy_ns"] for device in process["devices"])
    assert first == process["window_busy_ns"]
    assert "Busy: GPU 0 100%, GPU 1 " in text_of(tmp_path)
    assert second == pytest.approx(third, rel=0.05) and second < first


def test_devices_that_take_turns_are_not_said_to_be_full(tmp_path):
    """Two kernels of 10 µs go to the first, in a step of 38 µs."""
    generate(tmp_path, steps=30, devices=3, launches=4, kernel=10_000, reads=0)
    assert "HOST-BOUND the busiest GPU works 53% of each step" in text_of(tmp_path)


def test_missing_and_unfinished_ranks_are_pointed_out(tmp_path):
    generate(tmp_path, steps=30, ranks=4)
    (tmp_path / "kprobe-train-rank1.kpt").unlink()
    with (tmp_path / "kprobe-train-rank2.kpt").open("ab") as trace:
        trace.write(b"\x04\0\0\0junk")
    assert as_json("report", tmp_path)["job"]["warnings"] == {"damaged": 1}
    assert "3 of 4 ranks" in text_of(tmp_path)


def test_an_unreadable_rank_is_named_and_missed(tmp_path):
    generate(tmp_path, steps=30, ranks=20)
    (tmp_path / "kprobe-train-rank7.kpt").write_text("not a trace")
    done = kprobe("report", tmp_path)
    assert "rank7.kpt" in done.stderr and "19 of 20 ranks" in done.stdout


def test_unrelated_traces_are_no_job(tmp_path):
    traces = RECORDINGS / "cupy_access.kpt", RECORDINGS / "particles.kpt"
    assert as_json("report", *traces)["job"] is None
    assert text_of(*traces).count("Whole run") == 2

    generate(tmp_path / "first", steps=30, ranks=9)
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    assert as_json("report", tmp_path / "first", tmp_path / "second")["job"] is None


def test_the_manual_shows_a_real_summary(tmp_path):
    generate(tmp_path, ranks=16, slow_rank=11, slow_host=400_000, kernel=9000, gap=2000)
    summary = kprobe("report", tmp_path).stdout.split("\n\n\n")[0]
    assert summary in (ROOT / "docs/jobs.md").read_text()
