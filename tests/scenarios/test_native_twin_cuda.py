"""`kprobe native` on the stand-in driver, whose virtual clock makes each rung's time exact."""

import json
import sys
import textwrap

import pytest
from explained import PRELUDE, calibrate
from standin import CALL_COST, ENVIRONMENT, LATENCY, LAUNCH_COST, STANDIN, write_script
from support import kprobe, line_of, run


def native(directory, step, before="", status=0, libraries=STANDIN):
    body = textwrap.indent(textwrap.dedent(step).strip(), "    ")
    kernels = 'k, long = kernel("k", 1000), kernel("long", 100_000)'
    text = f"{PRELUDE}{kernels}\n{textwrap.dedent(before)}\nfor step in range(40):\n{body}\n"
    script = write_script(directory, text)
    env = ENVIRONMENT | {"STANDIN_FAULTS": "zeros", "XDG_CACHE_HOME": calibrate(directory)}
    clock = f'LD_PRELOAD="$LD_PRELOAD {STANDIN}/libvirtual-clock.so" exec "$@"'
    program = ["sh", "-c", clock, "sh", sys.executable, script]
    env |= {"LD_LIBRARY_PATH": libraries, "KPROBE_SAMPLING": 0}
    done = kprobe("native", "--format", "json", "--", *program, env=env, status=status)
    return json.loads(done.stdout) if status == 0 else done.stderr.splitlines()[-1]


def rungs(result):
    return [result[f"{rung}_ns"] for rung in ("step", "waiting", "native", "graph", "kernel")]


def test_each_rung_takes_one_cost_away(tmp_path):
    result = native(tmp_path, "for _ in range(10): work(20_000); run(k); sync(0)\nrun(k)\nsync(0)")
    round_trip, end = LAUNCH_COST + LATENCY + 1000 + CALL_COST, LATENCY + 1000 + CALL_COST
    assert rungs(result) == [
        10 * 20_000 + 11 * round_trip,
        11 * round_trip,
        11 * LAUNCH_COST + end,
        LAUNCH_COST + 10 * 1000 + end,
        11 * 1000,
    ]
    assert result["model"] == {key: result[key] for key in ("native_ns", "graph_ns")}
    assert (result["operations"], result["check"]["result"]) == (11, "unchecked")


@pytest.mark.parametrize(
    ("independent", "between", "overlaps"),
    [
        (True, "pass", True),
        (False, "pass", True),
        (True, "sync(a)", False),
        (True, 'call("cuEventRecord", event, a); call("cuStreamWaitEvent", b, event, 0)', False),
        (True, 'call("cuEventRecord", event, a); call("cuEventSynchronize", event)', False),
        (False, "run(k)", False),
        (True, "run(k)", True),
    ],
)
def test_streams_overlap_only_as_they_did(tmp_path, independent, between, overlaps):
    before = f'a, b, event = *map(new_stream, [{independent}] * 2), create("cuEventCreate", 0)'
    result = native(tmp_path, f"run(long, a)\n{between}\nrun(long, b)\nsync()", before)
    for rung in ("waiting_ns", "native_ns"):
        assert result[rung] // 100_000 == (1 if overlaps else 2)


def test_steps_that_never_wait_are_not_made_to(tmp_path):
    result = native(tmp_path, "work(20_000)\nrun(k)")
    assert result["step_ns"] == 20_000 + LAUNCH_COST
    assert result["native_ns"] == pytest.approx(LAUNCH_COST, rel=0.05)


def test_steps_that_differ_are_set_beside_ones_of_their_size(tmp_path):
    result = native(tmp_path, "for _ in range(300 - 6 * step): work(5000); run(long)\nsync(0)")
    assert result["kernel_ns"] == pytest.approx(result["operations"] * 100_000, rel=0.03)
    assert result["step_ns"] == pytest.approx(result["native_ns"], rel=0.03)
    assert result["model"]["native_ns"] == pytest.approx(result["native_ns"], rel=0.03)


def test_frees_are_held_back_and_callbacks_left_out(tmp_path):
    before = "calls = []; back = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(calls.append)"
    step = """
        scratch = create("cuMemAllocAsync", 4096, 0)
        call("cuMemcpyHtoDAsync_v2", scratch, host, 4096, 0)
        run(k)
        call("cuMemFreeAsync", scratch, 0)
        call("cuLaunchHostFunc", 0, back, 0)
    """
    result = native(tmp_path, step, before)
    assert result["operations"] == 2
    assert [warning["kind"] for warning in result["warnings"]] == ["host-functions"]


GRAPH = """
stream = new_stream()
call("cuStreamBeginCapture_v2", stream, 0); run(k, stream); run(k, stream)
graph = end_capture(stream)
"""


@pytest.mark.parametrize(("every", "steps"), [(1000, 29), (4, 2), (1, 1)])
def test_a_capture_ends_before_a_launched_graph_changes(tmp_path, every, steps):
    step = f"""
        if step % {every} == 0: call("cuGraphExecUpdate_v2", graph, 0, 0)
        call("cuGraphLaunch", graph, stream)
        sync(stream)
    """
    result = native(tmp_path, step, GRAPH)
    assert (result["steps"], result["graph_ns"]) == (steps, result["native_ns"])
    assert [warning["kind"] for warning in result["warnings"]] == ["one-step"] * (steps == 1)


MAPPED = "pointer = c_uint64(pinned(4096) + 8); arguments = c_uint64(ctypes.addressof(pointer))"


def test_a_librarys_own_pinned_bytes_are_no_reason_to_refuse(tmp_path):
    source, library = tmp_path / "handle.c", tmp_path / "libcudnn_graph.so"
    source.write_text("int make(int (*pin)(), void *to) { return !pin(to, 4L, 0); }")
    run(["cc", "-shared", "-fPIC", source, "-o", library])
    before = f"""
        pointer = c_uint64(); arguments = c_uint64(ctypes.addressof(pointer))
        pin = ctypes.CDLL("libcuda.so.1").cuMemHostAlloc
        assert ctypes.CDLL("{library}").make(pin, byref(pointer))
    """
    step = 'call("cuLaunchKernel", k, 1, 1, 1, 1, 1, 1, 0, 0, byref(arguments), 0)\nsync()'
    assert native(tmp_path, step, before)["operations"] == 1


@pytest.mark.parametrize(
    ("before", "step", "words"),
    [
        ('nccl = kernel("ncclDevKernel_AllReduce")', "run(nccl)  # this", "a collective"),
        ('call("cuIpcGetMemHandle", host, data)  # this', "pass", "by IPC (cuIpcGetMemHandle)"),
        ("managed(4096)  # this", "pass", "managed memory"),
        (
            MAPPED,
            'call("cuLaunchKernel", k, 1, 1, 1, 1, 1, 1, 0, 0, byref(arguments), 0)  # this',
            "mapped host memory",
        ),
        ("", 'call("cuStreamWaitValue32_v2", 0, data, 1, 0)  # this', "waits for the host"),
        ("", 'call("cuStreamWriteValue32_v2", 0, data, 1, 0)  # this', "cannot repeat"),
        (
            "stream = new_stream()",
            'call("cuStreamBeginCapture_v2", stream, 0)  # this\nend_capture(stream)',
            "captures a graph",
        ),
    ],
)
def test_refusals_name_their_line(tmp_path, before, step, words):
    said = native(tmp_path, f"{step}\nrun(k)\nsync()", before, status=2)
    assert f"no twin was run: script.py:{line_of(tmp_path / 'script.py', '# this')}: " in said
    assert words in said


def test_too_little_memory_for_the_snapshot(tmp_path):
    said = native(tmp_path, "run(k)\nsync()", "device(1 << 45)", status=2)
    assert "no twin was run" in said and "too little memory on the host" in said


def test_a_driver_before_12_4(tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(STANDIN / "libcuda-older.so")
    said = native(tmp_path, "run(k)\nsync()", status=2, libraries=f"{tmp_path}:{STANDIN}")
    assert "no twin was run" in said and "before 12.4" in said
