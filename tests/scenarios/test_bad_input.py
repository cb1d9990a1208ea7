"""A bad trace gets one line and status 2; a cut trace reports what it holds."""

import struct

import kpt
import pytest
from standin import ENVIRONMENT, LINKED, record, record_script
from support import cap_resources, complaint, kprobe, report, reports, warning_kinds


@pytest.fixture
def trace(tmp_path):
    return record([LINKED], tmp_path).traces[0]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"\x7fELF" + bytes(100), "not a kprobe trace"),
        (b"\x89KPT\r\n\x1a\n" + struct.pack("<II", 99, 16), "version 99"),
        (b"\x89KPT\r\n\x1a\n" + struct.pack("<II", 1, 3), "format"),
    ],
    ids=["missing", "empty", "foreign", "newer", "malformed"],
)
@pytest.mark.parametrize("format_name", ["text", "json"])
def test_unreadable_trace(tmp_path, trace, content, reason, format_name):
    path = tmp_path / "bad.kpt"
    if content is not None:
        path.write_bytes(content)
    line = complaint("report", path, "--format", format_name)
    assert reason in line.split("bad.kpt")[1]
    done = kprobe("report", path, trace, "--format", format_name, status=2)
    assert done.stderr == line + "\n"
    rest = kprobe("report", trace, "--format", format_name).stdout
    assert done.stdout == ("" if content is None else rest)


def test_directory_or_pattern_with_no_trace(tmp_path):
    assert "no .kpt file" in complaint("report", tmp_path)
    assert "Taichi" in complaint("report", tmp_path / "kprobe-python-*.kpt")


def test_output_file(tmp_path, trace):
    kprobe("report", trace, "-o", tmp_path / "report.txt")
    assert (tmp_path / "report.txt").read_text() == kprobe("report", trace).stdout
    assert "cannot write" in complaint("report", trace, "-o", tmp_path / "missing/report.txt")
    before = trace.read_bytes()
    assert "overwrite" in complaint("report", "-o", trace, trace)
    assert trace.read_bytes() == before


def test_trace_cut_at_every_offset(tmp_path):
    kprobe("run", "-o", tmp_path, "--", LINKED, env=ENVIRONMENT)
    (trace,) = tmp_path.glob("*.kpt")
    data = trace.read_bytes()
    # The last chunk holds the symbols, and the one before it the end marker.
    ended = [end for _, end in kpt.chunks(data)][-2]
    cuts = tmp_path / "cuts"
    cuts.mkdir()
    for size in range(1, len(data) + 1):
        (cuts / f"{size}.kpt").write_bytes(data[:size])
    processes = reports(cuts)
    assert len(processes) == len(data)
    for size, process in enumerate(processes, 1):
        assert process["complete"] == (size >= ended)
        assert ("incomplete" in warning_kinds(process)) == (size < ended)
    launches = [process["counts"]["launches"] for process in processes]
    assert launches == sorted(launches)
    assert (launches[0], launches[ended - 1]) == (0, 25)
    assert "incomplete" in kprobe("report", cuts / f"{ended - 1}.kpt").stdout


def test_damaged_chunk_is_not_believed(trace):
    data = bytearray(trace.read_bytes())
    data[-10] ^= 0x10
    trace.write_bytes(data)
    assert "incomplete" in warning_kinds(report(trace))


def varint(value):
    return bytes([value & 0x7F | 0x80]) + varint(value >> 7) if value > 0x7F else bytes([value])


def block(body):
    return varint(len(body)) + body


def table(kind, rows, first_column):
    return varint(kind) + block(varint(rows) + block(first_column))


PAST_LIMITS = {
    "rows": lambda: table(10, 60 << 20, bytes(60 << 20)),
    "records": lambda: table(12, 60_000, bytes(60_000)) * 1000,
    "strings": lambda: varint(1) + block(bytes(60 << 20)),
    "name": lambda: varint(1) + block(b"a" * (60 << 20) + b"\0"),
    "stack": lambda: table(5, 5000, b"\0" + b"\2" * 4999),  # each frame calls the next
}


def save_chunk(path, sections):
    frame = kpt.compress(bytes(32) + sections)
    path.write_bytes(b"\x89KPT\r\n\x1a\n" + struct.pack("<III", 1, 16, len(frame)) + frame)
    return path


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_past_a_limit_the_refusal_is_quick_and_small(tmp_path, limit):
    path = save_chunk(tmp_path / "large.kpt", PAST_LIMITS[limit]())
    assert "at byte 16" in complaint("report", path, preexec_fn=cap_resources)


def test_chunk_past_the_limit_is_not_unpacked(tmp_path):
    path = save_chunk(tmp_path / "large.kpt", bytes(210 << 20))
    assert "damaged" in kprobe("report", path, preexec_fn=cap_resources).stdout


def test_hostile_kernel_names_stay_text(tmp_path):
    names = ['"},{\\', "\x1b[2J\x07red", "two\nlines", "%n%s", "\u202eright", "_Z" + "P" * 5000]
    body = f"""
        init()
        for name in {ascii(names)} + ["bad\\udcff", "x" * 100_000]:
            launch(kernel(name))
        sync()
    """
    recording = record_script(tmp_path, body)
    found = {kernel["name"] for kernel in recording.report()["kernels"]}
    assert found == {*names, "bad\\xff", "x" * 65535}
    lines = kprobe("report", tmp_path).stdout.split("\n")
    assert all(line.isprintable() and len(line) <= 100 for line in lines)
    assert any("%n%s" in line for line in lines)
