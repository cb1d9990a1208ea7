"""A folder's other files are passed over, its damaged traces are named, and so are the formats
that kprobe does not read."""

import contextlib
import gzip
import json
import shutil
import sqlite3

import pytest
from foreign import PID, save_as_nsight, training
from support import RECORDINGS, complaint, kprobe, reports

PARTICLES = RECORDINGS / "particles.kpt"
BUDGET = ("--max", "launches=99")


def database(path, *tables):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        for table in tables:
            connection.execute(f"CREATE TABLE {table} (id)")


def put(path, content):
    if isinstance(content, tuple):
        database(path, *content)
    else:
        path.write_bytes(content)
    return path


@pytest.fixture
def job(tmp_path):
    folder = tmp_path / "job"
    folder.mkdir()
    training().save(folder / "rank0.json")
    save_as_nsight(folder / "rank2.sqlite", {PID: training()})
    return folder


OTHERS = {
    "config.json": b'{"schemaVersion": 2, "lr": 0.1, "device": "/device:GPU:0"}',
    "list.json": b'[{"name": "a"}, 2]',
    "metrics.json": b'{"loss": 2}\n{"loss": NaN}\n',
    "settings.json": b"// a comment\n{}",
    "vocabulary.json.gz": gzip.compress(b'{"a": 1}'),
    "optuna.sqlite": ("trials",),
    "._rank0.json": b"\0\5\26\7",
    "._rank0.kpt": b"\0\5\26\7",
    "rank2.nsys-rep": b"NVIDIA Tegra Profiler Report",
    "model.pt": b"PK\3\4",
}


def test_other_files_are_passed_over_in_silence(job):
    expected = kprobe("report", job).stdout
    for name, content in OTHERS.items():
        put(job / name, content)
    put(job / "rank0.json.gz", gzip.compress((job / "rank0.json").read_bytes()))
    (job / "old.json").mkdir()
    for _ in range(2):
        kprobe("report", job, "--format", "json", "-o", job / "report.json")
    done = kprobe("report", job)
    assert (done.stdout, done.stderr) == (expected, "")
    assert kprobe("check", job, *BUDGET).stderr == ""


def test_packed_recordings_hide_imports_as_plain_ones_do(job):
    path = put(job / "a.kpt.gz", gzip.compress(PARTICLES.read_bytes()))
    assert [process["trace"] for process in reports(job)] == [str(path)]


def test_a_trace_is_known_however_late_its_events_begin(job):
    late = {"notes": ["x" * 1000] * 2000} | {"traceEvents": training().events}
    (job / "rank1.json").write_text(json.dumps(late))
    assert len(reports(job)) == 3


WHOLE = json.dumps(training().document()).encode()
DAMAGED = {
    "empty.json": b"",
    "begun.json": WHOLE[:9],
    "half.json": WHOLE[: len(WHOLE) // 2],
    "zeroed.json": bytes(4096) + WHOLE[4096:],
    "first.json": WHOLE.replace(b"1,", b"1", 1),
    "header.json": WHOLE.replace(b'"numSms":', b'"numSms"'),
    "event.json": WHOLE.replace(b'"stream":', b'"stream"'),
    "cut.json.gz": gzip.compress(WHOLE)[:200],
    "cut.sqlite": b"SQLite format 3\0" + bytes(200),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_trace_is_named_and_the_rest_go_on(job, name):
    commands = {
        ("report", job): 0,
        ("export", job, "--format", "folded", "-o", "-"): 0,
        ("compare", job, job): 0,
        ("compare", job, job, "--fail-slower", "5"): 2,
        ("check", job, *BUDGET): 2,
    }
    expected = {command: kprobe(*command).stdout for command in commands}
    put(job / name, DAMAGED[name])
    for command, status in commands.items():
        done = kprobe(*command, status=status)
        assert done.stdout == expected[command] and f"{job / name}: " in done.stderr


@pytest.mark.parametrize("content", [b"", bytes(100), b"hello"])
def test_a_damaged_recording_fails_a_budget_but_not_a_report(tmp_path, content):
    shutil.copy(PARTICLES, tmp_path / "b.kpt")
    put(tmp_path / "a.kpt", content)
    done = kprobe("report", tmp_path)
    assert "a.kpt: " in done.stderr and done.stdout == kprobe("report", tmp_path / "b.kpt").stdout
    done = kprobe("check", tmp_path, "--max", "launches=0", status=2)
    assert "OVER" in done.stdout and "1 of 2 traces could not be checked" in done.stderr
    (tmp_path / "b.kpt").unlink()
    assert "a.kpt: " in complaint("report", tmp_path)


def test_a_run_that_was_asked_for_fails_a_comparison(job):
    good, lost = job / "rank0.json", put(job / "lost.json", b"")
    done = kprobe("compare", "--reference", good, "--subject", lost, good, status=2)
    assert done.stdout == kprobe("compare", good, good).stdout


def chrome(process):
    named = {"ph": "M", "pid": 2, "name": "process_name", "args": {"name": process}}
    event = {"ph": "X", "pid": 2, "name": "work", "ts": 1, "dur": 1}
    return json.dumps({"traceEvents": [named, event]}).encode()


XPLANE = b"\n\xd2\x09\x12\x0d/device:GPU:0\x1a\x00"
UNREAD = {
    "run.nvvp": ("nvprof", ("StringTable", "CUPTI_ACTIVITY_KIND_RUNTIME")),
    "run.sqlite": ("nvprof", ("CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL",)),
    "77_results.db": ("rocprof", ("rocpd_kernel_dispatch_0a1b",)),
    "results.db": ("rocprof", ("HIP", "OPS")),
    "77_results.json": ("rocprof", b'{"rocprofiler-sdk-tool":[{"metadata":{}}]}'),
    "results.json": ("rocprof", chrome("CPU HIP API")),
    "results.csv": ("rocprof", b'"Index","KernelName","gpu-id"\n'),
    "77_kernel_trace.csv": ("rocprof", b'"Kind","Agent_Id","Queue_Id"\n'),
    "host.xplane.pb": ("XPlane", XPLANE),
    "host.xplane.pb.gz": ("XPlane", gzip.compress(XPLANE)),
    "host.trace.json.gz": ("XPlane", gzip.compress(chrome("/host:CPU"))),
    "run.ncu-rep": ("Nsight Compute", b"NVR\0\1"),
    "run.nsys-rep": ("nsys export", b"NVIDIA Tegra Profiler Report"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_an_unread_format_is_named_with_the_way_forward(tmp_path, name):
    tool, content = UNREAD[name]
    path = put(tmp_path / name, content)
    line = complaint("report", path)
    assert tool in line.split(f"{name}: ")[1] and "`" in line
    assert complaint("report", tmp_path) == line
    assert tool in complaint("report", path.rename(tmp_path / "a")).split("/a: ")[1]


def test_another_profile_among_traces_is_mentioned(job):
    put(job / "results.json", chrome("CPU HIP API"))
    assert f"passed over {job}/results.json: this is a ROCm" in kprobe("check", job, *BUDGET).stderr
