"""A trace gives the same result compressed, in an archive or on standard input."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import os
import resource
import signal
import sqlite3
import subprocess
import tarfile
import zipfile

import pytest
from foreign import PID, save_as_nsight, training
from generated import generate
from support import KPROBE, RECORDINGS, as_json, cap_resources, complaint, kprobe, report, reports


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "gzip in parts": lambda data: gzip.compress(data[:5]) + gzip.compress(data[5:]),
    "zstd": zstd,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "zip": lambda data: zipped({"__MACOSX/._trace": b"\0\5\26\7", "trace": data}),
    "gzip in a zip": lambda data: zipped({"trace.gz": gzip.compress(data)}),
    "tar.gz": lambda data: gzip.compress(tarred({"./trace": data})),
}
ARCHIVES = {"zip": zipped, "tar": tarred, "tar.zst": lambda members: zstd(tarred(members))}


@pytest.fixture(params=["kpt", "json", "sqlite"])
def trace(request, tmp_path):
    if request.param == "kpt":
        return RECORDINGS / "particles.kpt"
    path = tmp_path / f"run.{request.param}"
    return (
        training().save(path) if request.param == "json" else save_as_nsight(path, {1: training()})
    )


def unnamed(process):
    return process | {"trace": None}


def written(path, content):
    path.write_bytes(content)
    return path


@contextlib.contextmanager
def piped(path):
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        yield cat.stdout


@pytest.mark.parametrize("packing", PACKINGS)
def test_packing_changes_nothing(tmp_path, trace, packing):
    packed = written(tmp_path / "packed", PACKINGS[packing](trace.read_bytes()))
    expected = unnamed(report(trace))
    assert unnamed(report(packed)) == expected
    with piped(packed) as pipe:
        (process,) = as_json("report", "-", stdin=pipe)["processes"]
    assert unnamed(process) == expected and process["trace"].startswith("standard input")


@pytest.mark.parametrize(
    "command",
    [
        "check {} --max launches=999",
        "compare {} {trace}",
        "compare --reference {trace} --subject {trace} {}",
        "export {} --format folded -o -",
        "report --source {}",
    ],
)
def test_every_command_takes_them(tmp_path, trace, command):
    packed = written(tmp_path / "all.zip", zipped({trace.name: trace.read_bytes()}))

    def figures(word, **options):
        text = kprobe(*command.format(word, trace=trace).split(), **options).stdout
        return [word for word in text.split() if word.replace(".", "").isdigit()]

    expected = figures(trace)
    assert figures(packed) == expected
    for word in ("-", "/dev/stdin"):
        with piped(packed) as pipe:
            assert figures(word, stdin=pipe) == expected


def test_a_long_recording_is_abridged_all_the_same(tmp_path):
    generate(tmp_path, steps=3000, launches=100)
    (trace,) = tmp_path.glob("*.kpt")
    assert "excerpts" in kprobe("report", trace).stdout
    with piped(written(tmp_path / "packed", gzip.compress(trace.read_bytes(), 1))) as pipe:
        (process,) = as_json("report", "-", stdin=pipe)["processes"]
    assert unnamed(process) == unnamed(report(trace))


def ranks(count):
    documents = (json.dumps(training(steps=2 + rank % 20).document()) for rank in range(count))
    return {f"job/rank{rank}.json": text.encode() for rank, text in enumerate(documents)}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_an_archive_is_a_folder(tmp_path, kind):
    others = {"notes.txt": b"tried lr=0.1", "job/config.json": b"{}", "job/._rank0.json": b"\0\5"}
    archive = written(tmp_path / "job", ARCHIVES[kind](others | dict(reversed(ranks(11).items()))))
    processes = reports(archive)
    assert [process["loop"]["steps"] for process in processes] == list(range(2, 13))
    assert processes[1]["trace"] == f"{archive}/job/rank1.json"
    assert report(processes[1]["trace"]) == processes[1]
    assert "no such member" in complaint("report", f"{archive}/job/rank99.json")
    assert "holds no .kpt" in complaint("report", written(archive, ARCHIVES[kind](others)))


def test_more_members_than_the_usual_descriptors(tmp_path):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    archive = written(tmp_path / "job.zip", zipped(ranks(40)))
    result = as_json(
        "report", archive, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, most))
    )
    assert len(result["processes"]) == 40


@pytest.mark.parametrize("pack", [lzma.compress, lambda data: zipped({"a.sqlite": data, "b": b""})])
def test_one_process_of_a_packed_export(tmp_path, pack):
    export = save_as_nsight(tmp_path / "run.sqlite", {11: training(), 12: training(steps=3)})
    _, second = reports(written(tmp_path / "packed", pack(export.read_bytes())))
    assert second["trace"].endswith("#12") and report(second["trace"]) == second


def test_a_damaged_member_leaves_the_others(tmp_path):
    whole = zipped(ranks(3), zipfile.ZIP_STORED)
    archive = written(tmp_path / "job.zip", whole.replace(b'"dur": 4', b'"dur": 5', 1))
    done = kprobe("report", archive, "--format", "json")
    assert [process["loop"]["steps"] for process in json.loads(done.stdout)["processes"]] == [3, 4]
    assert "rank0.json: the packed data is cut short or damaged" in done.stderr
    kprobe("check", archive, "--max", "launches=9", status=2)


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_cut_archive_gives_what_comes_before(tmp_path, kind):
    whole = ARCHIVES[kind](ranks(3))
    archive = written(tmp_path / "job", whole[: whole.index(b"job/rank2.json") + 600])
    assert [process["loop"]["steps"] for process in reports(archive)] == [2, 3]
    assert "cut short" in kprobe("check", archive, "--max", "launches=9", status=2).stderr


@pytest.mark.parametrize("packing", [name for name in PACKINGS if name != "plain"])
def test_cut_packing_is_refused(tmp_path, trace, packing):
    whole = PACKINGS[packing](trace.read_bytes())
    for size in (len(whole) // 2, len(whole) * 2 // 3):
        assert "cut short" in complaint("report", written(tmp_path / "cut", whole[:size]))


@pytest.mark.parametrize("wrap", [bytes, lambda data: tarred({"trace": data, "b": bytes(1 << 20)})])
def test_gzips_checksum_is_verified(tmp_path, trace, wrap):
    data = bytearray(gzip.compress(wrap(trace.read_bytes())))
    data[-6] ^= 1
    assert "damaged gzip data" in complaint("report", written(tmp_path / "packed", data))


def gigabytes(compress, start, filler=b"\0"):
    return compress(start) + compress(filler * (8 << 20)) * 512


def tar_header(name):
    entry = tarfile.TarInfo(name)
    entry.size = 4 << 30
    return entry.tobuf()


BOMBS = {
    "json": lambda: gigabytes(gzip.compress, b"[", b"0,"),
    "kpt": lambda: gigabytes(zstd, b"\x89KPT\r\n\x1a\n"),
    "sqlite": lambda: gigabytes(lzma.compress, b"SQLite format 3\0"),
    "member": lambda: zipped({"a.kpt": bytes(80 << 20)}),
    "skipped member": lambda: gigabytes(zstd, tarred({"a": b""})[:512] + tar_header("b")),
    "after a tar": lambda: gigabytes(gzip.compress, tarred({"a": b""})),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_bomb_is_refused_quickly(tmp_path, kind):
    def cap():
        cap_resources()
        resource.setrlimit(resource.RLIMIT_FSIZE, (70 << 20, 70 << 20))

    bomb = written(tmp_path / "bomb", BOMBS[kind]())
    assert "limit of 500 times its size" in complaint("report", bomb, preexec_fn=cap)


def test_an_encrypted_zip_is_called_so(tmp_path):
    data = bytearray(zipped(ranks(1)))
    data[6] |= 1  # the flag, in the member's header and in the list at the end
    data[data.rindex(b"PK\1\2") + 8] |= 1
    assert "encrypted" in complaint("report", written(tmp_path / "job.zip", data))


def test_archives_nest_only_so_deep(tmp_path):
    data = (RECORDINGS / "particles.kpt").read_bytes()
    report(written(tmp_path / "two", zipped({"a": zipped({"b": data})})))
    three = written(tmp_path / "three", zipped({"a": zipped({"b": zipped({"c": data})})}))
    assert "limit of 2" in complaint("report", three)


def test_standard_input_that_is_no_trace():
    with open("/dev/zero", "rb") as endless:
        assert "not a kprobe trace" in complaint(
            "report", "-", stdin=endless, preexec_fn=cap_resources
        )
    assert "standard input: the file is empty" in complaint("report", "-", input="")
    assert "only once" in complaint("compare", "-", "-", input="")
    keyboard, terminal = os.openpty()
    assert "terminal" in complaint("report", "-", stdin=terminal)
    os.close(keyboard)
    os.close(terminal)


def test_no_room_for_the_copy(tmp_path):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    packed = written(tmp_path / "a.gz", gzip.compress((RECORDINGS / "particles.kpt").read_bytes()))
    assert "TMPDIR" in complaint("report", packed, preexec_fn=fill_disk)


def test_a_copy_never_has_a_name(tmp_path):
    command = [KPROBE, "report", "-"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write(b"[" + b" " * (4 << 20))
        process.stdin.flush()
        assert not list(tmp_path.iterdir())
        process.kill()
    assert not list(tmp_path.iterdir())


def test_output_does_not_replace_a_packed_trace(tmp_path):
    trace = RECORDINGS / "particles.kpt"
    packed = written(tmp_path / "a.kpt.gz", gzip.compress(trace.read_bytes()))
    archive = written(tmp_path / "job.zip", zipped(ranks(2)))
    assert "overwrite" in complaint("report", "-o", packed, trace)
    assert "overwrite" in complaint("report", "-o", archive, archive)


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_nothing_is_written_beside_a_database(tmp_path):
    path = save_as_nsight(tmp_path / "50% a?b#c.sqlite", {PID: training()})
    expected = report(path)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    before = contents(tmp_path)
    assert report(path) == expected
    assert contents(tmp_path) == before
    packed = written(tmp_path / "packed", gzip.compress(path.read_bytes()))
    assert unnamed(report(packed)) == unnamed(expected)


def test_a_databases_log_is_read_and_left_alone(tmp_path):
    path = save_as_nsight(tmp_path / "run.sqlite", {PID: training()})
    copy = tmp_path / "copy"
    copy.mkdir()
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; UPDATE StringIds SET value = 'new' WHERE value = 'scale'"
        )
        for name in ("run.sqlite", "run.sqlite-wal"):
            written(copy / name, (tmp_path / name).read_bytes())
    before = contents(copy)
    assert report(copy)["kernels"][0]["name"] == "new"
    assert contents(copy) == before
