"""Whether the table of calls covers the driver's headers, and gives each call the right kind."""

import json
import re
from pathlib import Path

import kpt
import pytest
from standin import record_script
from support import BUILD, ROOT, run
from unrecorded import REASONS

ENQUEUES = r"LAUNCH|COPY|MEMSET|HOST_FUNCTION|EVENT_RECORD|STREAM_WAIT|ASYNC"


@pytest.fixture(scope="module")
def rows():
    """Each row's category and traits, by name."""
    define = "-DCALL(name, count, signature, ...)=name: __VA_ARGS__;"
    text = run(["cc", "-E", "-P", "-xc", define, ROOT / "preload/cuda/calls.def"]).stdout
    return dict(re.findall(r"(\w+): (.*?);", text))


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    """The parameters of every symbol that the driver's headers declare, in each of their modes."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    (include,) = [option["value"] for option in options if option["name"] == "toolkit_include"]
    folder = Path(include) if Path(include, "cuda.h").exists() else Path("/usr/local/cuda/include")
    # Without its #include lines, a header needs none of OpenGL's, EGL's or VDPAU's.
    headers = [folder / f"cuda{part}.h" for part in ("", "Profiler", "GL", "EGL", "VDPAU")]
    text = "\n".join(header.read_text() for header in headers if header.exists())
    source = tmp_path_factory.mktemp("headers") / "driver.c"
    source.write_text(re.sub(r"(?m)^#\s*include.*", "", text))
    functions = {}
    for mode in "ORDINARY", "CUDA_API_PER_THREAD_DEFAULT_STREAM", "__CUDA_API_VERSION_INTERNAL":
        text = run(["cc", "-E", "-P", f"-D{mode}", source]).stdout
        functions.update(re.findall(r"CUresult\s+(cu\w+)\s*\((.*?)\)\s*;", text, re.DOTALL))
    assert len(functions) > 500
    return functions


def is_excused(name):
    bare = re.sub(r"^cu|_pt(sz|ds)$", "", name)
    return any(re.fullmatch(pattern, bare) for group in REASONS.values() for pattern in group)


def test_each_function_is_recorded_or_left_out_for_a_reason(rows, declared):
    assert sorted(name for name in declared if name not in rows and not is_excused(name)) == []


def test_a_call_has_all_its_forms(rows, declared):
    forms = [name + suffix for name in rows for suffix in ("_ptsz", "_ptds", "_v2", "_v3")]
    assert [name for name in forms if name in declared and name not in rows] == []


def test_whatever_is_given_a_stream_enqueues_unless_it_is_known_not_to(rows, declared):
    harmless = r"cuStream(Get|Set|Copy|Is|Update|Create|Destroy|Query|Synchronize|Begin|End)"
    given = [
        name
        for name, parameters in declared.items()
        if name in rows and re.search(r"CUstream\s+\w", parameters) and not re.match(harmless, name)
    ]
    assert len(given) > 80
    assert [name for name in given if not re.search(ENQUEUES, rows[name])] == []


def test_whatever_begins_or_ends_a_capture_says_so(rows, declared):
    for name in declared.keys() | rows.keys():
        if found := re.match(r"cuStream(Begin|End)", name):
            assert f"KP_CAPTURE_{found[1].upper()}" in rows[name], name


@pytest.mark.parametrize("mode", ["full", "host"])
def test_an_ipc_handle_reaches_the_driver_whole(tmp_path, mode):
    body = """
        class Handle(ctypes.Structure):
            _fields_ = [("words", c_uint64 * 8)]
        init()
        handle = Handle((100, 0, 0, 0, 0, 0, 0, 20))
        print(create("cuIpcOpenMemHandle_v2", handle, 1), create("cuIpcOpenEventHandle", handle))
    """
    recording = record_script(tmp_path, body, mode=mode)
    assert recording.stdout == "121 120\n"
    memory, event = recording.records().calls[-2:]
    assert (memory.destination, event.object) == (121, 120)


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ('"cuStreamBeginRecaptureToGraph", s, 0, 0, 0, 0', '"cuStreamEndCapture", s, device_graph'),
        ('"cuStreamBeginCaptureToCig", s, 0', '"cuStreamEndCaptureToCig", s'),
    ],
)
def test_launches_under_a_newer_capture_do_not_count(tmp_path, begin, end):
    body = f"""
        init()
        k, s, device_graph = kernel("k"), new_stream(), pageable(8)
        call({begin})
        launch(k, s)
        launch(k, s)
        call({end})
        launch(k, s)
        sync()
    """
    assert record_script(tmp_path, body).report()["counts"]["launches"] == 1


def test_streams_of_green_contexts_and_waits_that_name_no_stream_or_no_event(tmp_path):
    body = """
        init()
        green, event = create("cuGreenCtxCreate", 0, 0, 1), create("cuEventCreate", 0)
        stream = create("cuGreenCtxStreamCreate", green, 1, 0)
        call("cuStreamWaitValue32_v2", stream, 4096, 1, 0)
        call("cuStreamWriteValue64_v2", stream, 4096, 1, 0)
        call("cuCtxRecordEvent", 100, event)
        call("cuCtxWaitEvent", 200, event)
    """
    wait, write, mark, await_mark = record_script(tmp_path, body).records().calls[-4:]
    assert wait.stream.kind == write.stream.kind == kpt.INDEPENDENT
    assert (wait.object, wait.source, write.destination, write.flags) == (0, 4096, 4096, kpt.ASYNC)
    assert (mark.stream.context, await_mark.stream.context) == (100, 200)
    assert mark.object == await_mark.object != 0
    assert mark.flags == await_mark.flags == kpt.ALL_STREAMS


def test_unmapping_waits_and_releasing_does_not(tmp_path):
    body = """
        init()
        k = kernel("k", 1_000_000)
        for _ in range(20):
            handle = create("cuMemCreate", 4096, 0, 0)
            call("cuMemMap", 1 << 40, 4096, 0, handle, 0)
            launch(k)
            call("cuMemRelease", handle)
            call("cuMemUnmap", 1 << 40, 4096)
    """
    process = record_script(tmp_path, body).report()
    # Were the wait not known for one, it would be charged to the call and not to the kernel.
    ledger = process["ledger_ns"]
    assert ledger["kernel"] > 0.95 * sum(ledger.values()) and ledger["alloc"] > 0
    medians = {call["name"]: call["duration"]["median_ns"] for call in process["calls"]}
    assert medians["cuMemRelease"] < 10_000 < 900_000 < medians["cuMemUnmap"]
