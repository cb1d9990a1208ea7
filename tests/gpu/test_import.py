"""Records programs with the other profilers, and holds the imports to what those say themselves."""

import gzip
import json
import os
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from hardware import command_for, find_nsys, record
from imported import IMPORTED, check_against_nsys_stats, check_same_reading
from support import report, run

PROGRAMS = Path(__file__).parent / "profiled"
STATISTICS = ["cuda_gpu_kern_sum", "cuda_api_sum", "cuda_gpu_mem_time_sum"]
KEEP = os.environ.get("KPROBE_TEST_KEEP")
# What kprobe reads. The other tables describe the machine.
KEPT_TABLES = r"CUPTI_ACTIVITY_KIND_\w+|NVTX_EVENTS|TARGET_INFO_(GPU|CUDA_\w+)|CUDA_CALLCHAINS"
STRING_COLUMNS = {
    "nameId",
    "textId",
    "symbol",
    "module",
    "demangledName",
    "shortName",
    "mangledName",
}

pytestmark = pytest.mark.alone


def without_folders(text):
    return re.sub(r'(?<![\w.>])/[^\s"]*?(site-packages/|(?=[^/\s"]+(?:[\s"]|$)))', r"/\1", text)


def keep_export(export, path):
    """Keeps a copy that says nothing of the machine."""
    database = sqlite3.connect(shutil.copy(export, path))
    used = set()
    for (table,) in database.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table'"
    ).fetchall():
        if re.fullmatch(KEPT_TABLES, table):
            rows = database.execute(f"SELECT * FROM {table}")
            columns = [column[0] for column in rows.description]
            for row in map(lambda row, columns=columns: dict(zip(columns, row)), rows.fetchall()):
                used |= {row[column] for column in STRING_COLUMNS & set(row)}
                used |= set(map(int, re.findall(r'"F\w+":(\d+)', row.get("jsonText") or "")))
            for column in {"uuid", "busLocation"} & set(columns):
                database.execute(f"UPDATE {table} SET {column} = NULL")
        elif table != "StringIds":
            database.execute(f"DROP TABLE {table}")
    strings = database.execute("SELECT id, value FROM StringIds").fetchall()
    database.execute("DELETE FROM StringIds")
    database.executemany(
        "INSERT INTO StringIds VALUES (?, ?)",
        [(number, without_folders(text)) for number, text in strings if number in used],
    )
    database.commit()
    database.execute("VACUUM")
    database.close()
    (IMPORTED / f"{export.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))


def nsight(directory, name, command, *options):
    """Gives the export's path, with the tables of `nsys stats` beside it."""
    nsys, export = find_nsys(), directory / f"{name}.sqlite"
    run([nsys, "profile", "-t", "cuda,nvtx", *options, "-o", name, *command], cwd=directory)
    export_options = ["--type", "sqlite", "--include-json", "true", "--output", export]
    run([nsys, "export", *export_options, f"{name}.nsys-rep"], cwd=directory)
    tables = ",".join(STATISTICS)
    run([nsys, "stats", "-q", "-f", "csv", "-o", ".", "-r", tables, export], cwd=directory)
    if KEEP:
        keep_export(export, directory / "kept.sqlite")
    return export


@pytest.mark.parametrize(
    ("name", "repeats", "options"),
    [
        ("streams", 1, ["--cuda-graph-trace=node", "--cuda-event-trace=true"]),
        ("two_processes", 2, ["--cuda-event-trace=false"]),
    ],
)
def test_export_agrees_with_nsys_stats(tmp_path, name, repeats, options):
    (program,) = command_for(PROGRAMS / "cuda_streams.cu", tmp_path)
    command = ["sh", "-c", "; ".join([str(program)] * repeats)]
    export = nsight(tmp_path, name, command, "-s", "none", *options)
    for table in tmp_path.glob("*.csv") if KEEP else ():
        shutil.copy(table, IMPORTED)
    check_against_nsys_stats(export, tmp_path / name)


@pytest.mark.parametrize(("width", "verdict"), [(64, "host-bound"), (4096, "gpu-bound")])
def test_three_profilers_agree(tmp_path, width, verdict):
    name = f"torch_{width}"
    script = shutil.copy(PROGRAMS / "torch_steps.py", tmp_path)
    command = [*command_for(Path(script), tmp_path), width]
    record(command, tmp_path / "kprobe", "full")
    trace = tmp_path / f"{name}.json"
    run([*command, trace])
    export = nsight(tmp_path, name, command, "-s", "none")
    if KEEP:
        document = json.loads(without_folders(trace.read_text()))
        document.pop("host_name", None)
        (IMPORTED / f"{trace.name}.gz").write_bytes(
            gzip.compress(json.dumps(document).encode(), mtime=0)
        )
    check_same_reading([tmp_path / "kprobe", trace, export], verdict)


def test_python_backtraces_give_lines(tmp_path):
    command = [*command_for(PROGRAMS / "torch_steps.py", tmp_path), 64]
    options = ["--python-backtrace=cuda", "--cudabacktrace=all:0", "--pytorch=autograd-nvtx"]
    process = report(nsight(tmp_path, "torch_stacks", command, *options))
    (site,) = [site for site in process["sites"] if site["scalar_reads"]]
    assert (site["function"], site["operator"]) == ("read_loss", "aten::item")
