"""A foreign file that is cut, malformed or past a limit gets one line with the place and cause."""

import gzip
import json
import sqlite3

import pytest
from foreign import PID, Program, save_as_nsight, training
from support import BUILD, ROOT, cap_resources, complaint, kprobe, report, run

HOSTILE = "</script>=cmd()\x1b[2J'; DROP TABLE calls;--"


def kernel(**changes):
    return json.dumps({"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1} | changes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"traceEvents": [\n{"ph": "X",\n  "dur": ?}]}', "line 3, column 10: malformed JSON"),
        ('[{"name": "a\nb\\c", "x": inf, ?', "line 2, column 17: malformed JSON"),
        ("[]\n[]", "line 2, column 1: malformed JSON: trailing garbage"),
        ('{"traceEvents": [\n{"ph"', "line 2, column 5: the file is cut short"),
        (f"[\n\n{kernel(ts=None)}]", 'line 3, column 63: this kernel event has no "ts"'),
        (f"[{kernel(dur='soon')}]", 'no usable time as its "dur"'),
        (f"[{kernel(ts=1e30)}]", 'no usable time as its "ts"'),
        ('{"schema": 1, "processes": []}', "no traceEvents array"),
        ('{"traceEvents": {"ph": "X"}}', "no traceEvents array"),
        (f"[{kernel(cat='v8')}]", "not the PyTorch profiler's"),
        ("[]".encode("utf-16"), "UTF-16"),
        (gzip.compress(b"[" + b" " * 99 + b"]")[:-8] + bytes(8), "damaged gzip data"),
        (b"SQLite format 3\0" + bytes(200), "cannot read the list of tables"),
    ],
    ids=lambda value: None if isinstance(value, str) and " " in value[:9] else "",
)
def test_cause_is_named(tmp_path, content, message):
    path = tmp_path / "trace"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert message in complaint("report", path)


def test_nsight_report_gets_the_command_that_exports_it(tmp_path):
    (tmp_path / "my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2025")
    assert "`nsys export --type sqlite --output 'my run.sqlite' 'my run.nsys-rep'`" in complaint(
        "report", "my run.nsys-rep", cwd=tmp_path
    )


def change(path, statements):
    database = sqlite3.connect(path)
    database.executescript(statements)
    database.close()
    return path


def test_database_of_something_else(tmp_path):
    path = change(tmp_path / "shop.sqlite", "CREATE TABLE orders (id)")
    assert "no Nsight Systems export" in complaint("report", path)


def test_export_that_lacks_a_column(tmp_path):
    path = save_as_nsight(tmp_path / "run.sqlite", {PID: training()})
    change(path, "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME start TO other")
    assert "CUPTI_ACTIVITY_KIND_KERNEL: no such column: start" in complaint("report", path)


def test_view_in_place_of_a_table_is_not_run(tmp_path):
    path = save_as_nsight(tmp_path / "run.sqlite", {PID: training()})
    endless = "WITH RECURSIVE n(start, end) AS (SELECT 1, 2 UNION ALL SELECT 1, 2 FROM n)"
    change(path, f"CREATE VIEW CUPTI_ACTIVITY_KIND_MEMSET AS {endless} SELECT * FROM n")
    assert report(path)["counts"]["memsets"] == 0


def small_trace(form, directory):
    program = Program()
    program.launch()
    program.sync()
    if form == "sqlite":
        return save_as_nsight(directory / "whole", {PID: program}).read_bytes()
    text = json.dumps(program.document()).encode()
    return gzip.compress(text) if form == "gzip" else text


@pytest.mark.parametrize("form", ["json", "gzip", "sqlite"])
def test_cut_at_every_offset_is_refused(tmp_path, form):
    whole = small_trace(form, tmp_path)
    cuts = [tmp_path / f"cut{size}" for size in range(len(whole))]
    for size, path in enumerate(cuts):
        path.write_bytes(whole[:size])
    assert run([BUILD / "tests/fuzz/fuzz-pytorch", *cuts]).stdout == "0 loaded\n"
    assert "cut short" in complaint("report", cuts[len(whole) // 2])
    assert "cut short" in complaint("report", cuts[-1])


@pytest.mark.parametrize("target", sorted(path.name for path in ROOT.glob("tests/fuzz/inputs/*")))
def test_inputs_of_the_fuzzers_pass(target):
    inputs = sorted((ROOT / "tests/fuzz/inputs" / target).iterdir())
    assert run([BUILD / f"tests/fuzz/fuzz-{target}", *inputs]).stdout != "0 loaded\n"


def deep_stack():
    program = Program()
    for depth in range(5000):
        program.event("python_function", f"a.py({depth}): f", 0, 10**6)
    program.launch()
    return json.dumps(program.events).encode()


def many_functions():
    events = (kernel(cat="cuda_runtime", name=f"cuda{number}") for number in range(70_000))
    return f"[{','.join(events)}]".encode()


def endless(start, filler):
    """A gigabyte, gzipped in parts."""
    return gzip.compress(start) + gzip.compress(filler * (1 << 20)) * 1024


PAST_LIMITS = {
    "256 levels": lambda: endless(b"", b"["),
    "16 MiB": lambda: endless(b'[{"name": "', b"a"),
    "1 MiB": lambda: f"[{kernel(name='a' * (2 << 20))}]".encode(),
    "4,096 frames": deep_stack,
    "limit of 4,096": lambda: (
        f"[{kernel(cat='cpu_op', args={'Call stack': 'a.py(1): f;' * 5000})}]".encode()
    ),
    "65,535 different functions": many_functions,
}


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_past_a_limit_the_refusal_is_quick_and_small(tmp_path, limit):
    (tmp_path / "trace").write_bytes(PAST_LIMITS[limit]())
    assert limit in complaint("report", tmp_path / "trace", preexec_fn=cap_resources)


def test_long_name_in_an_export(tmp_path):
    path = save_as_nsight(tmp_path / "run.sqlite", {PID: training(kernel="a" * (2 << 20))})
    assert "1 MiB" in complaint("report", path, preexec_fn=cap_resources)


def test_names_stay_text(tmp_path):
    path = training(kernel=HOSTILE).save(tmp_path / "trace.json")
    path.write_bytes(path.read_bytes().replace(b"aten::mul", b"aten::\xff\\u001b"))
    assert report(path)["kernels"][0]["symbol"] == HOSTILE
    for text in (kprobe("report", path), kprobe("check", path, "--max", "launches=9")):
        assert "\x1b" not in text.stdout
        assert "aten::\\xff\\x1b" in text.stdout
