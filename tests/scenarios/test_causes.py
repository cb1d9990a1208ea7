"""Findings that look past a symptom: to a stream's order, a library's set-up, or a single call."""

import kpt
import pytest
import sampled
from explained import explain, findings
from foreign import Program
from generated import text_of
from native import build_library
from support import RECORDINGS, report

DOWN = 'call("cuMemcpyDtoH_v2", host, data, {})'
UP = 'call("cuMemcpyHtoD_v2", data, host, {})'


def loop(*lines, kernel=100_000, prelude=""):
    body = "".join(f"    {line}\n" for line in lines)
    return f'{prelude}\nk = kernel("k", {kernel})\nfor step in range(40):\n{body}sync()\n'


def check_first(tmp_path, slow, fixed, rule, line):
    """The gain must be within five points of the share that the fixed script saves."""
    process, after = explain(tmp_path / "slow", slow), explain(tmp_path / "fixed", fixed)
    kept = after["loop"]["step_ns"] / process["loop"]["step_ns"]
    assert kept < 0.75
    found = findings(process, tmp_path / "slow")
    assert found[0][:2] == (rule, line)
    assert 1 / found[0][2] == pytest.approx(kept, abs=0.05)
    assert rule not in [
        other for other, _, gain in findings(after, tmp_path / "fixed") if (gain or 1) > 1.05
    ]
    return process


@pytest.mark.parametrize("copy", [DOWN, UP])
@pytest.mark.parametrize("size", [65, 384, 4096])
def test_many_small_copies_become_one(tmp_path, copy, size):
    many = f"for _ in range(100): work(3000); {copy.format(size)}"
    slow, fixed = loop("run(k)", many, "sync(0)"), loop("run(k)", copy.format(size), "sync(0)")
    process = check_first(tmp_path, slow, fixed, "blocking-copy", many)
    assert process["findings"][0]["count"] == 100


@pytest.mark.parametrize("direction", ["DtoH", "HtoD"])
@pytest.mark.parametrize("size", [4096, 1 << 18])
@pytest.mark.parametrize("form", ["{0}_v2", "{0}Async_v2"])
def test_a_lone_copy_that_drains_the_queue(tmp_path, direction, size, form):
    ends = "locked, data" if direction == "DtoH" else "data, locked"
    queued = f'call("cuMemcpy{direction}Async_v2", {ends}, {size}, 0)'
    waiting = (
        f"{queued}; sync(0)"
        if "Async" in form
        else f'call("cuMemcpy{direction}_v2", {ends}, {size})'
    )
    slow, fixed = (
        loop("work(90_000)", "run(k)", line, prelude="locked = pinned(1 << 18)")
        for line in (waiting, queued)
    )
    check_first(tmp_path, slow, fixed, "blocking-copy", waiting)


def test_a_small_round_trip_is_one_finding(tmp_path):
    line = f"{UP.format(4096)}; run(k); {DOWN.format(4096)}"
    rules = [found[0] for found in findings(explain(tmp_path, loop(line)), tmp_path)]
    assert "round-trip-copy" in rules and "blocking-copy" not in rules


def on_streams(target, blocks, independent=False):
    clear = f'call("cuMemsetD8Async", data, 0, 4096, {target})'
    lines = ["for stream in streams:", f"    {clear}", f"    run(k, stream, ({blocks}, 1, 1))"]
    prelude = f"streams = [new_stream({independent}) for _ in range(4)]\n"
    prelude += "run = partial(launch, block=(128, 1, 1))"
    return loop(*lines, "sync()", prelude=prelude), clear


def test_the_legacy_stream_makes_four_others_take_turns(tmp_path):
    (slow, clear), (fixed, _) = on_streams("0", 66), on_streams("stream", 66)
    check_first(tmp_path, slow, fixed, "default-stream", clear)


@pytest.mark.parametrize(("blocks", "independent"), [(100_000, False), (66, True)])
def test_no_overlap_is_promised_to_full_kernels_or_free_streams(tmp_path, blocks, independent):
    process = explain(tmp_path, on_streams("0", blocks, independent)[0])
    gains = [f["speedup"] for f in process["findings"] if f["rule"] == "default-stream"]
    assert max(gains, default=1) < 1.1


LIBRARY = """
unsigned long buffer;
int {0}(void) {{ standin_work(1000); cuMemAlloc_v2(&buffer, 1L << 20); standin_work(400000);
                 cuCtxSynchronize(); return 0; }}
int {1}(void) {{ cuMemFree_v2(buffer); standin_work(200000); cuCtxSynchronize(); return 0; }}
"""


@pytest.mark.parametrize(
    ("make", "destroy", "words"),
    [
        ("cublasCreate_v2", "cublasDestroy_v2", "Create the handle once"),
        ("cusparseCreate", "cusparseDestroy", "Create the handle once"),
        ("cufftPlan1d", "cufftDestroy", "one plan for each size"),
        ("cusparseCreateCsr", "cusparseDestroySpMat", None),
    ],
)
def test_a_librarys_set_up_is_named_and_not_its_allocations(tmp_path, make, destroy, words):
    text = LIBRARY.format(make, destroy)
    library = build_library(tmp_path, "libcublas", text, "-Wno-implicit-function-declaration")
    prelude = f"import ctypes; library = ctypes.CDLL('{library}')"
    slow = loop(f"library.{make}()", "run(k)", f"library.{destroy}()", prelude=prelude)
    if words is None:
        rules = [finding["rule"] for finding in explain(tmp_path, slow)["findings"]]
        assert "alloc-in-loop" in rules and "setup-in-loop" not in rules
        return
    process = check_first(tmp_path, slow, loop("run(k)"), "setup-in-loop", f"library.{make}()")
    (finding,) = [found for found in process["findings"] if (found["speedup"] or 1) >= 1.05]
    assert f"({make}) in each step" in finding["summary"] and words in finding["advice"]


def test_cudnn_planning_for_new_shapes_is_not_torch_compile():
    found = report(RECORDINGS / "libraries/hf_trainer.kpt")["findings"]
    assert found[0]["rule"] == "setup-in-loop"
    assert "cudnnBackendFinalize" in found[0]["summary"] and "fixed shapes" in found[0]["advice"]
    assert not any("TORCH_LOGS" in finding["advice"] for finding in found)


def imported(tmp_path, step):
    program = Program()
    for number in range(8):
        program.scope("user_annotation", f"ProfilerStep#{number}", lambda: step(program))
    return report(program.save(tmp_path / "trace.json"))


def test_work_held_by_something_unseen_is_not_the_hosts(tmp_path):
    def step(program):
        program.done[7] = program.now + 20_000
        for _ in range(10):
            program.launch()
        program.sync()

    process = imported(tmp_path, step)
    assert process["verdict"] == "unknown"
    assert process["ledger_ns"]["unattributed"] / process["window_ns"] > 0.98
    assert all(finding["speedup"] < 1.01 for finding in process["findings"])


def test_a_wait_for_another_stream_needs_no_recorded_event(tmp_path):
    def step(program):
        for _ in range(5):
            program.launch()
        program.done[9] = program.done[7]
        program.launch("ncclDevKernel_Generic", 5000, stream=9)
        program.done[7] = program.done[9] + 15
        for _ in range(5):
            program.launch()
        program.sync()

    process = imported(tmp_path, step)
    assert process["ledger_ns"]["kernel"] / process["window_ns"] > 0.98
    assert all(finding["speedup"] < 1.02 for finding in process["findings"])


def test_a_read_among_one_lines_launches_comes_first_with_the_gain_of_both(tmp_path):
    model = f"for i in range(60): work(10_000); run(k); i % 20 == 9 and {DOWN.format(4)}"
    process = explain(tmp_path, loop(model, "sync(0)", kernel=1000))
    read, graph = process["findings"][:2]
    assert (read["rule"], read["requires"]) == ("scalar-access", [])
    assert (graph["rule"], graph["requires"]) == ("launch-bound", [0])
    with_graph = 10_000 + 4000 + 2000 + 60 * 1000 + 1000
    assert 1 / graph["speedup"] == pytest.approx(with_graph / process["loop"]["step_ns"], abs=0.01)
    assert read["speedup"] < 1.05
    text = text_of(tmp_path)
    assert "stops the line from being captured" in text and "scalar-access at" not in text


def test_a_read_on_a_line_of_its_own_stops_no_capture(tmp_path):
    model = "for i in range(60): work(10_000); run(k)"
    process = explain(tmp_path, loop(model, DOWN.format(4), model, kernel=1000))
    assert [finding["requires"] for finding in process["findings"]] == [[], []]
    assert process["findings"][0]["rule"] == "launch-bound"


def test_graphs_are_not_advised_as_new_to_a_step_that_has_one(tmp_path):
    prelude = """
stream, node = new_stream(), kernel("node")
call("cuStreamBeginCapture_v2", stream, 0); run(node, stream); graph = end_capture(stream)
"""
    lines = 'call("cuGraphLaunch", graph, 0)', "for _ in range(30): work(10_000); run(k)"
    first = explain(tmp_path, loop(*lines, kernel=1000, prelude=prelude))["findings"][0]
    assert first["rule"] == "launch-bound" and "already replays a graph" in first["advice"]


@pytest.mark.parametrize(("library", "advised"), [("libcublas.so.13", False), ("libk.so", True)])
def test_cupy_is_not_told_to_capture_cublas(tmp_path, library, advised):
    program = sampled.Program(interval=0)
    stack = sampled.line(
        5, ("/venv/lib/python3.12/site-packages/cupy/linalg/_product.py", "dot", 9)
    )
    for _ in range(40):
        for number in range(20):
            program.spend(10_000, stack)
            program.launch(
                sampled.line(5 + number, stack[-1]), native=((f"/usr/lib/{library}", "gemm"),)
            )
        program.sync(sampled.line(30))
    rules = [finding["rule"] for finding in report(program.save(tmp_path))["findings"]]
    assert ("launch-bound" in rules) == advised


@pytest.mark.parametrize("foreign", [True, False])
def test_converting_another_librarys_arrays_at_each_launch(tmp_path, foreign):
    numba = "/venv/site-packages/numba_cuda/numba/cuda"
    launch = sampled.line(7, (f"{numba}/dispatcher.py", "call", 10))
    typing = (f"{numba}/typing/typeof.py", "_typeof_dlpack" if foreign else "typeof_impl", 20)
    program = sampled.Program(interval=100_000)
    for _ in range(3000):
        program.spend(60_000, (*launch, (f"{numba}/dispatcher.py", "typeof_pyval", 30), typing))
        program.spend(26_000, (*launch, (f"{numba}/dispatcher.py", "launch", 40)))
        program.launch(launch)
    program.sync(sampled.line(9))
    found = report(program.save(tmp_path))["findings"]
    assert ("slow-dispatch" in [finding["rule"] for finding in found]) == foreign
    if foreign:
        assert (found[0]["rule"], found[0]["site"]["line"]) == ("slow-dispatch", 7)
        assert 1 / found[0]["speedup"] == pytest.approx(30 / 90, abs=0.05)


def test_a_sync_is_kept_where_the_host_may_touch_managed_memory(tmp_path):
    body = loop("work(80_000)", "run(k)", "sync(0)", prelude="managed(4096)")
    first = explain(tmp_path, body)["findings"][0]
    assert first["rule"] == "sync-in-loop" and "keep the sync" in first["advice"]


def test_the_kernels_that_hold_a_gpu_bound_step_are_named_with_their_lines(tmp_path):
    prelude = 'large, small = kernel("large", 600_000), kernel("small", 100_000)'
    body = loop("run(k)", "run(small)", "run(large)", kernel=300_000, prelude=prelude)
    process = explain(tmp_path, body)
    lines = (tmp_path / "script.py").read_text().splitlines()
    hot = [found for found in process["findings"] if found["rule"] == "hot-kernel"]
    assert [lines[found["site"]["line"] - 1].strip() for found in hot] == ["run(large)", "run(k)"]
    assert hot[0]["summary"].startswith("60% of the time is in large")
    assert "only faster kernels will help. 1. Look 60%" in text_of(tmp_path)
    assert [kernel["share"] for kernel in process["kernels"]] == pytest.approx([0.6, 0.3, 0.1])


@pytest.mark.parametrize(
    ("name", "hinted"),
    [
        ("sm80_xmma_gemm_f32f32_f32f32_f32_tn_n", True),
        ("sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n", False),
        ("volta_sgemm_128x64_nn", False),
    ],
)
def test_tf32_is_hinted_only_where_it_is_there_and_unused(tmp_path, name, hinted):
    first = imported(tmp_path, lambda program: program.launch(name, 5000))["findings"][-1]
    assert (first["rule"], "set_float32" in first["advice"]) == ("hot-kernel", hinted)


def test_kernels_with_a_long_common_beginning_can_be_told_apart(tmp_path):
    launcher = "launch_through_local_memory<ParallelFor<RangePolicy<Cuda>, "

    def step(program):
        for functor in ("Diffuse", "Advect"):
            program.launch(f"{launcher}{functor}>>")

    imported(tmp_path, step)
    table = text_of(tmp_path / "trace.json").partition("kernel p50")[2]
    assert "Diffuse" in table and "Advect" in table


def test_a_device_that_cannot_be_read_is_not_said_to_have_done_nothing(tmp_path):
    program = Program()
    program.event("cpu_op", "aten::mm", 1000, 50)
    program.event("privateuse1_runtime", "launch", 1010, 5)
    path = program.save(tmp_path / "trace.json")
    process = report(path)
    assert process["verdict"] == "unknown"
    assert [warning["kind"] for warning in process["warnings"]] == ["unread-device"]
    assert "cannot read" in text_of(path)


def test_a_read_that_a_library_makes_is_not_the_users_to_rewrite():
    found = report(RECORDINGS / "libraries/hf_trainer.kpt")["findings"]
    (read,) = [finding for finding in found if finding["rule"] == "scalar-access"]
    assert read["advice"].startswith("transformers does that, in _run_epoch.")
    assert "launch-bound" not in [finding["rule"] for finding in found]


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize(
    ("file", "function"),
    [
        ("jax/_src/compiler.py", "backend_compile"),
        ("triton/compiler/compiler.py", "compile"),
        ("torch/_dynamo/convert_frame.py", "compile_inner"),
    ],
)
def test_a_compilers_time_is_recompiling_and_no_stall(tmp_path, file, function, every):
    compiler = sampled.line(7, (f"/venv/lib/python3.12/site-packages/{file}", function, 10))
    program = sampled.Program()
    for step in range(100):
        if step % every == 0:
            program.spend(10_000_000, compiler)
            program.spend(8_000_000, compiler, state=kpt.BLOCKED)
        program.launch(sampled.line(7), 2_000_000)
        program.sync(sampled.line(8))
    found = report(program.save(tmp_path))["findings"]
    assert (found[0]["rule"], found[0]["site"]["line"]) == ("recompile", 7)
    assert 1 / found[0]["speedup"] == pytest.approx(2 / (2 + 18 / every), abs=0.05)
    assert "host-stall" not in [finding["rule"] for finding in found]


def test_a_line_that_may_be_a_callers_is_said_to_be():
    first = report(RECORDINGS / "tail_call.kpt")["findings"][0]
    assert first["rule"] == "alloc-in-loop" and "line is a caller's" in first["summary"]
    first = report(RECORDINGS / "cases/cuda_thrust_scratch.kpt")["findings"][0]
    assert "caller" not in first["summary"]
