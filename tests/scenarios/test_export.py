"""The exports, read by their formats' own libraries."""

import contextlib
import json
import re
import sqlite3
from collections import Counter, defaultdict, namedtuple
from decimal import Decimal

import pytest
from foreign import PID, Program, save_as_nsight, training, two_streams
from generated import generate
from support import RECORDINGS, ROOT, complaint, kprobe, report

MANUAL = (ROOT / "docs/export.md").read_text()
RECORDING = RECORDINGS / "static_runtime.kpt"
Slice = namedtuple("Slice", "track category name start end arguments arrow")


def export(directory, form, *traces):
    kprobe("export", *traces, "--format", form, "-o", directory / form)
    return directory / form


def read_perfetto(path):
    protos = pytest.importorskip("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    trace = protos.Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    tracks, strings, slices, begun = {}, defaultdict(dict), [], None
    assert trace.packet[0].sequence_flags == protos.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    for packet in trace.packet:
        for table, entries in packet.interned_data.ListFields():
            for entry in entries:
                text = entry.name if hasattr(entry, "name") else entry.str.decode()
                strings[table.name][entry.iid] = text
        event, track = packet.track_event, packet.track_descriptor
        if packet.HasField("track_descriptor"):
            assert track.HasField("process") or track.parent_uuid in tracks
            tracks[track.uuid] = (track.parent_uuid, track.name)
        elif event.type == protos.TrackEvent.TYPE_SLICE_BEGIN:
            begun = packet
        else:
            assert event.type == protos.TrackEvent.TYPE_SLICE_END
            assert event.track_uuid == begun.track_event.track_uuid
            event, texts = begun.track_event, strings["debug_annotation_string_values"]
            arguments = {
                strings["debug_annotation_names"][item.name_iid]: (
                    texts.get(item.string_value_iid, item.uint_value)
                )
                for item in event.debug_annotations
            }
            arrows = [*event.flow_ids, *(-arrow for arrow in event.terminating_flow_ids)]
            category = strings["event_categories"][event.category_iids[0]]
            name = strings["event_names"][event.name_iid]
            times = begun.timestamp, packet.timestamp
            slices.append(
                Slice(tracks[event.track_uuid], category, name, *times, arguments, sum(arrows))
            )
    return slices


def read_chrome(path):
    tracks, slices = {}, []
    for event in json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]:
        track = event["pid"], event["tid"]
        if event["name"] == "thread_name":
            tracks[track] = event["pid"], event["args"]["name"]
        elif event["ph"] == "X":
            times = int(event["ts"] * 1000), int((event["ts"] + event["dur"]) * 1000)
            slices.append(
                Slice(tracks[track], event["cat"], event["name"], *times, event["args"], 0)
            )
        elif event["ph"] in "sf":
            assert (tracks[track], event["ts"] * 1000) == (slices[-1].track, slices[-1].start)
            slices[-1] = slices[-1]._replace(arrow=event["id"] * (1 if event["ph"] == "s" else -1))
    return slices


@pytest.fixture(params=["perfetto", "chrome"])
def timeline(request, tmp_path):
    read = {"perfetto": read_perfetto, "chrome": read_chrome}[request.param]
    return lambda *traces: read(export(tmp_path, request.param, *traces))


@pytest.fixture
def database(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *traces: stack.enter_context(
            contextlib.closing(sqlite3.connect(export(tmp_path, "sqlite", *traces)))
        )


def test_timeline_holds_every_event(timeline):
    slices, process = timeline(RECORDING), report(RECORDING)
    calls = Counter(item.name for item in slices if item.category == "cuda_driver")
    assert calls == {row["name"]: row["duration"]["count"] for row in process["calls"]}
    for kernel in process["kernels"]:
        runs = [
            i.end - i.start for i in slices if (i.category, i.name) == ("kernel", kernel["name"])
        ]
        assert (len(runs), sum(runs)) == (kernel["count"], kernel["total_ns"])
    categories = Counter(item.category for item in slices)
    assert categories["gpu_memcpy"] == process["counts"]["copies"]
    assert categories["gpu_memset"] == process["counts"]["memsets"]
    assert categories["step"] >= process["window_steps"] > 0


def test_timeline_of_an_import_keeps_each_events_own_times(timeline, tmp_path):
    program = training(now=1_700_000_000_000_000)
    kept = ("cuda_runtime", "kernel", "gpu_memcpy", "user_annotation")
    slices = timeline(program.save(tmp_path / "trace.json"))
    assert sorted((i.category, i.start, i.end) for i in slices if i.category in kept) == sorted(
        (event["cat"], event["ts"] * 1000, (event["ts"] + event["dur"]) * 1000)
        for event in program.events
        if event["cat"] in kept
    )


def test_arrows_lead_from_each_call_to_its_work(timeline):
    slices = timeline(RECORDING, RECORDING)
    arrows = {item.arrow: item for item in slices if item.arrow}
    assert len(arrows) == sum(item.arrow != 0 for item in slices)
    work = {(i.track[0], i.arguments["correlation"]) for i in slices if "GPU" in i.track[1]}
    assert len(arrows) == 2 * len(work)
    for call in (item for item in arrows.values() if item.arrow > 0):
        operation = arrows[-call.arrow]
        assert (call.category, operation.track[0]) == ("cuda_driver", call.track[0])
        assert operation.arguments["correlation"] == call.arguments["correlation"]


def test_perfettos_tracks_are_in_a_group_that_can_order_them(tmp_path):
    """Perfetto ignores `child_ordering` on a process's own track."""
    protos = pytest.importorskip("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    packets = protos.Trace.FromString(export(tmp_path, "perfetto", RECORDING).read_bytes()).packet
    process, group, *tracks = (
        p.track_descriptor for p in packets if p.HasField("track_descriptor")
    )
    assert process.HasField("process") and not group.HasField("process")
    assert (group.parent_uuid, group.child_ordering) == (process.uuid, group.EXPLICIT)
    assert {track.parent_uuid for track in tracks} == {group.uuid}
    names = [track.name for track in sorted(tracks, key=lambda track: track.sibling_order_rank)]
    assert names[:2] == ["steps", "critical path"] and names[-1].startswith("GPU 0 stream")


def test_slices_on_a_track_nest(timeline, tmp_path):
    program = training()
    program.event("kernel", "beside", 1038, 20, (0, 7), stream=7)
    program.event("user_annotation", "across", 1050, 100)
    tracks = defaultdict(list)
    for item in timeline(program.save(tmp_path / "trace.json")):
        ends = tracks[item.track[1]] = [end for end in tracks[item.track[1]] if end > item.start]
        assert all(item.end <= end for end in ends)
        ends.append(item.end)
    assert {"GPU 0 stream 7 (2)", f"thread {PID} ranges (2)"} <= set(tracks)


@pytest.mark.parametrize("program", [training, lambda: two_streams(True)], ids=["host", "gpu"])
def test_critical_path_track_is_the_ledger(timeline, tmp_path, program):
    trace = program().save(tmp_path / "trace.json")
    accounts, process = Counter(), report(trace)
    for item in timeline(trace):
        if item.track[1] == "critical path":
            accounts[item.name] += item.end - item.start
    for account, expected in process["ledger_ns"].items():
        assert accounts[account] == pytest.approx(expected, abs=process["window_ns"] / 50), account


def test_processes_of_one_export_share_a_clock(timeline, tmp_path):
    programs = {11: training(now=1000), 12: training(now=9000)}
    starts = defaultdict(list)
    for item in timeline(save_as_nsight(tmp_path / "run.sqlite", programs)):
        starts[item.track[0]].append(item.start)
    assert [min(times) for times in starts.values()] == [1_000_000, 9_000_000]


def test_names_stay_text(timeline, database, tmp_path):
    name = "</script>=cmd()\x1b[2J\"'; DROP TABLE calls;--é"
    trace = training(kernel=name + "BAD").save(tmp_path / "trace.json")
    trace.write_bytes(trace.read_bytes().replace(b"BAD", b"\xff"))
    assert {i.name for i in timeline(trace) if i.category == "kernel"} == {name + "\\xff"}
    assert database(trace).execute("SELECT name FROM shapes").fetchall() == [(name + "\\xff",)]


def test_chrome_export_can_be_imported(tmp_path):
    original, again = report(RECORDING), report(export(tmp_path, "chrome", RECORDING))
    for key in ("counts", "gpu", "verdict"):
        assert again[key] == original[key]


def test_database_agrees_with_the_report(database):
    rows, process = database(RECORDINGS / "particles.kpt", RECORDING), report(RECORDING)
    assert rows.execute("PRAGMA foreign_key_check").fetchall() == []
    ledger = rows.execute("SELECT account, ns FROM ledger WHERE process = 2")
    assert dict(ledger) == process["ledger_ns"]
    launches, kernel_ns, steps = rows.execute(
        "SELECT (SELECT count(*) FROM calls WHERE process = 2 AND category = 'launch'"
        "        AND took_effect),"
        "  (SELECT sum(o.end_ns - o.start_ns) FROM operations o JOIN calls c ON c.id = o.call"
        "   JOIN shapes s ON s.id = o.shape WHERE c.process = 2 AND s.process = 2),"
        "  (SELECT sum(in_window) FROM steps WHERE process = 2)"
    ).fetchone()
    assert launches == process["counts"]["launches"]
    assert (kernel_ns, steps) == (process["gpu"]["kernel_ns"], process["window_steps"])


def test_manual_lists_every_column(database):
    rows = database(RECORDING)
    for (table,) in rows.execute("SELECT name FROM sqlite_master").fetchall():
        (line,) = re.findall(rf"^\| `{table}` \|.*", MANUAL, re.MULTILINE)
        columns = [row[1] for row in rows.execute(f"PRAGMA table_info({table})")]
        assert [column for column in columns[1:] if f"`{column}`" not in line] == []


def test_manuals_queries_print_what_it_shows(database):
    rows = database(RECORDINGS / "particles.kpt")
    examples = re.findall(r"```sql\n(.*?)```\n\n```\n(.*?)```", MANUAL, re.DOTALL)
    assert len(examples) == MANUAL.count("```sql") > 0
    for query, shown in examples:
        assert "".join("|".join(map(str, row)) + "\n" for row in rows.execute(query)) == shown


def test_input_is_not_overwritten(tmp_path):
    trace = training().save(tmp_path / "trace.json")
    before = trace.read_bytes()
    assert "will not overwrite" in complaint("export", trace, "--format", "chrome", "-o", trace)
    assert trace.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "chrome"], "-o FILE"),
        (["-o", "out"], "--format"),
        (["--format", "xml", "-o", "out"], "xml"),
        (["missing.kpt", "--format", "sqlite", "-o", "out"], "No such file"),
        (["--format", "sqlite", "-o", "/dev/full"], "No space"),
    ],
)
def test_failure_leaves_no_file(tmp_path, arguments, message):
    assert message in complaint("export", RECORDING, *arguments, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_export_has_every_event_of_a_long_trace(database, tmp_path):
    generate(tmp_path, steps=3000)
    process = report(tmp_path)
    assert process["abridged"]
    query = "SELECT count(*) FROM calls WHERE category = 'launch'"
    assert database(tmp_path).execute(query).fetchone() == (process["counts"]["launches"],)


def test_an_export_has_no_time_before_zero(tmp_path):
    program = Program(now=0)
    program.event("kernel", "queued earlier", 0, 3, (0, 7), correlation=1, device=0, stream=7)
    program.correlation = 1
    program.launch()
    text = kprobe("export", program.save(tmp_path / "trace.json"), "--format", "chrome", "-o", "-")
    starts = {event["name"]: event.get("ts") for event in json.loads(text.stdout)["traceEvents"]}
    assert starts["(not recorded)"] == 0
