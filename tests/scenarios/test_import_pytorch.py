"""The PyTorch profiler's traces, made up so that the right reading is known."""

import gzip
import json
import random

import pytest
from foreign import PID, Program, training, two_streams
from support import kprobe, report, reports, warning_kinds


def figures(path, *arguments):
    return {key: value for key, value in report(path, *arguments).items() if key != "trace"}


def labels(process):
    return {(site["file"], site["line"], site["operator"]) for site in process["sites"]}


def test_markers_stacks_and_operators_are_used(tmp_path):
    process = report(training(steps=3).save(tmp_path / "trace.json"))
    assert (process["tool"], process["pid"]) == ("PyTorch profiler", PID)
    assert [device["name"] for device in process["devices"]] == ["Imagined GPU"]
    assert (process["loop"]["steps"], process["verdict"]) == (3, "host-bound")
    assert labels(process) == {("train.py", 3, "aten::mul"), ("train.py", 9, "aten::item")}
    assert (process["counts"]["launches"], process["counts"]["scalar_reads"]) == (6, 3)
    assert process["ledger_ns"]["probe"] == 0
    assert "Keep it a tensor" in "".join(finding["advice"] for finding in process["findings"])
    assert warning_kinds(process) == ["profiler-overhead"]


def test_old_dialect_reads_like_the_new(tmp_path):
    program = training()
    expected = report(program.save(tmp_path / "new.json"))
    old = {"cuda_runtime": "Runtime", "kernel": "Kernel", "gpu_memcpy": "Memcpy"}
    stacks = {
        "aten::mul": "train.py(3): step",
        "aten::item": "torch/_tensor.py(40): __float__;train.py(9): log",
    }
    program.events = [event for event in program.events if event["cat"] != "python_function"]
    for event in program.events:
        event["cat"] = old.get(event["cat"], "Operator")
        event["tid"] = f"stream {event['tid']}" if event["pid"] == 0 else str(event["tid"])
        event["args"].pop("stream", None)
        event["args"]["Call stack"] = stacks.get(event["name"], "")
    found = report(program.save(tmp_path / "old.json"))
    for key in ("counts", "gpu", "loop", "ledger_ns", "kernels", "findings"):
        assert json.dumps(found[key]) == json.dumps(expected[key]), key


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


SPELLINGS = {
    "byte-order mark": lambda document: b"\xef\xbb\xbf" + json.dumps(document).encode(),
    "pretty with CRLF": lambda document: (
        ("\n" + json.dumps(document, indent="\t") + "\n").replace("\n", "\r\n").encode()
    ),
    "reordered keys": lambda document: json.dumps(reversed_keys(document)).encode(),
    "gzip": lambda document: gzip.compress(json.dumps(document).encode()),
    "gzip in parts": lambda document: b"".join(
        gzip.compress(part.encode()) for part in json.dumps(document).partition("kernel")
    ),
    "bare array": lambda document: json.dumps(document["traceEvents"]).encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_changes_nothing(tmp_path, spelling):
    program = training()
    (tmp_path / "other").write_bytes(SPELLINGS[spelling](program.document()))
    expected, found = figures(program.save(tmp_path / "clean.json")), figures(tmp_path / "other")
    if spelling == "bare array":
        expected["devices"] = []
    assert found == expected


@pytest.mark.parametrize(
    ("start", "duration"),
    [("1712195495505582.988", "4.928"), ("1.712195495505582988e15", '"4.9279999"')],
)
def test_times_keep_their_nineteen_digits(tmp_path, start, duration):
    kernel = '{{"ph": "X", "cat": "kernel", "name": "k", "ts": {}, "dur": {}}}'.format
    path = tmp_path / "trace.json"
    path.write_text(f"[{kernel('1712195495505580.001', 1)}, {kernel(start, duration)}]")
    assert report(path)["gpu"] | {"estimated": 0} == {
        "kernel_ns": 5928,
        "busy_ns": 5928,
        "span_ns": 7915,
        "estimated": 0,
    }


def test_a_thread_is_the_same_as_a_number_and_as_a_string(tmp_path):
    program = training()
    expected = figures(program.save(tmp_path / "numbers.json"))
    for event in program.events[::2]:
        event["tid"] = str(event["tid"])
    assert figures(program.save(tmp_path / "mixed.json")) == expected


def test_whole_numbers_may_have_a_point(tmp_path):
    path = tmp_path / "trace.json"
    document = training().document() | {"distributedInfo": {"rank": 3}}
    path.write_text(json.dumps(document))
    expected = report(path)
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert report(path) == expected and expected["rank"] == 3


def test_rows_that_are_not_work_are_not_counted(tmp_path):
    program = training()
    expected = report(program.save(tmp_path / "plain.json"))
    for category in ("cuda_sync", "gpu_user_annotation", "cpu_op", "unheard_of"):
        program.event(category, "ProfilerStep#1", 900, 20, (0, 7), stream=7, grid="grid(1,)")
    found = report(program.save(tmp_path / "noisy.json"))
    assert (found["counts"], found["gpu"]) == (expected["counts"], expected["gpu"])


def test_hip_calls_are_understood(tmp_path):
    program = training()
    expected = report(program.save(tmp_path / "cuda.json"))
    names = {
        "cudaLaunchKernel": "hipExtModuleLaunchKernel",
        "cudaMemcpyAsync": "hipMemcpyAsync",
        "cudaStreamSynchronize": "hipStreamSynchronize",
        "Memcpy DtoH (Device -> Pinned)": "CopyDeviceToHost",
    }
    for event in program.events:
        event["name"] = names.get(event["name"], event["name"])
        if event["cat"] == "cuda_runtime":
            event["args"]["stream"] = "0x7f00aa"
    found = report(program.save(tmp_path / "hip.json"))
    assert (found["counts"], found["ledger_ns"]) == (expected["counts"], expected["ledger_ns"])


@pytest.mark.parametrize("noted", [True, False], ids=["noted", "inferred"])
def test_waits_tie_the_streams_together(tmp_path, noted):
    process = report(two_streams(noted).save(tmp_path / "trace.json"))
    assert process["loop"]["step_ns"] == 1_002_000
    assert process["ledger_ns"]["kernel"] == process["window_steps"] * 1_000_000


def test_wait_for_work_from_before_the_trace_is_no_overhead(tmp_path):
    program = Program()
    for _ in range(20):
        program.launch(duration=500)
    program.events = [event for event in program.events if event["cat"] == "kernel"]
    program.launch(duration=500)
    program.call("cudaDeviceSynchronize", program.done[7] + 2)
    process = report(program.save(tmp_path / "trace.json"))
    assert (process["counts"]["launches"], process["counts"]["kernels_without_call"]) == (1, 20)
    assert process["ledger_ns"]["kernel"] > 0.99 * process["window_ns"]


def test_untraced_launch_calls_do_not_make_a_slow_host_look_gpu_bound(tmp_path):
    program = Program()
    for _ in range(10):
        program.launch()
        for _ in range(5):
            program.work(100)
            program.launch("from_triton")
            del program.events[-2]
    program.sync()
    assert report(program.save(tmp_path / "trace.json"))["verdict"] == "host-bound"


def test_captured_launches_are_not_counted(tmp_path):
    program = Program()
    for name in ("cudaStreamBeginCapture", "cudaLaunchKernel", "cudaStreamEndCapture"):
        program.call(name)
    for _ in range(6):
        program.submit("cudaGraphLaunch", "kernel", "node", 50, 7)
        program.sync()
    process = report(program.save(tmp_path / "trace.json"))
    counts = process["counts"]
    assert (counts["launches"], counts["graph_launches"], counts["kernels"]) == (0, 6, 6)
    assert warning_kinds(process) == []


def test_lazy_loading_is_charged_to_compile(tmp_path):
    program = Program()
    program.event("overhead", "Lazy Function Loading", program.now + 1, 2, (-1, 0))
    program.launch()
    program.sync()
    assert report(program.save(tmp_path / "trace.json"))["ledger_ns"]["compile"] == 2000


def test_wrong_device_clock_is_aligned_and_reported(tmp_path):
    program = training(now=10**6)
    expected = report(program.save(tmp_path / "right.json"))
    for event in program.events:
        event["ts"] -= 5000 * (event["pid"] == 0)
    found = report(program.save(tmp_path / "skewed.json"))
    assert (found["gpu"], found["verdict"]) == (expected["gpu"], expected["verdict"])
    assert "clock-skew" in warning_kinds(found)


def test_kernel_with_no_time_is_left_out_and_counted(tmp_path):
    program = training(now=1_700_000_000_000_000)
    next(event for event in program.events if event["cat"] == "kernel")["ts"] = 0
    process = report(program.save(tmp_path / "trace.json"))
    assert process["counts"]["kernels"] == 11
    assert "untimed-operations" in warning_kinds(process)


def test_merged_processes_are_pointed_out(tmp_path):
    program = training()
    program.event("cuda_runtime", "cudaLaunchKernel", 1000, 4, (PID + 1, 1), correlation=1)
    assert "merged-processes" in warning_kinds(report(program.save(tmp_path / "trace.json")))


def test_directory_of_traces_gives_each(tmp_path):
    for rank in range(2):
        training(steps=2 + rank).save(tmp_path / f"worker{rank}.pt.trace.json")
    processes = reports(tmp_path)
    assert [process["loop"]["steps"] for process in processes] == [2, 3]


def test_stacks_survive_the_temporary_file(tmp_path):
    program = training()
    expected = figures(program.save(tmp_path / "small.json"))
    for number in range(70_000):
        program.event("python_function", "idle.py(1): wait", 5000 + number, 1)
    path = program.save(tmp_path / "large.json")
    assert figures(path) == expected
    done = kprobe("report", path, env={"TMPDIR": tmp_path / "missing"}, status=2)
    assert "set TMPDIR" in done.stderr


def union_length(intervals):
    total = reached = 0
    for start, end in sorted(intervals):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


@pytest.mark.parametrize("seed", range(25))
def test_any_program_in_any_order_adds_up(tmp_path, seed):
    chance = random.Random(seed)
    program = Program(now=chance.randrange(1, 10**15))

    def stream():
        return chance.choice([7, 7, 9, 13])

    actions = [
        lambda: program.launch(f"kernel{chance.randrange(3)}", chance.randrange(300), stream()),
        lambda: program.copy("Memcpy HtoD (Pinned -> Device)", 4096, 9, stream()),
        lambda: program.work(chance.randrange(500)),
        lambda: program.sync(stream()),
        lambda: program.call(chance.choice(["cudaEventRecord", "cudaStreamWaitEvent", "cudaFoo"])),
        program.read,
    ]
    body = [actions[0], *chance.choices(actions, k=chance.randrange(12))]
    for number in range(chance.randrange(1, 15)):
        name = chance.choice(["batch", "ProfilerStep#"]) + str(number)
        program.scope("user_annotation", name, lambda: [action() for action in body])
    program.events = [
        event
        for event in program.events
        if event["cat"] != "cuda_runtime" or event is program.events[1] or chance.random() > 0.05
    ]
    process = figures(program.save(tmp_path / "trace.json"))

    work = [(e["ts"], e["ts"] + e["dur"]) for e in program.events if e["pid"] == 0]
    kernels = [event["dur"] for event in program.events if event["cat"] == "kernel"]
    assert process["counts"]["kernels"] == len(kernels)
    assert process["gpu"]["kernel_ns"] == 1000 * sum(kernels)
    assert process["gpu"]["busy_ns"] == 1000 * union_length(work)
    assert process["ledger_ns"]["probe"] == 0  # the path fills the window
    assert min(process["ledger_ns"].values()) >= 0

    chance.shuffle(program.events)
    shuffled = figures(program.save(tmp_path / "trace.json"))
    for key in ("counts", "gpu", "loop", "ledger_ns", "verdict"):
        assert shuffled[key] == process[key], key
