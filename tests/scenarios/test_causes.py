"""Findings that look past a symptom: to a stream's order, a library's set-up, or a single call."""

import pytest
from explained import explain, findings
from foreign import Program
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
        other for other, _, gain in findings(after, tmp_path / "fixed") if gain > 1.05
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
    (finding,) = [found for found in process["findings"] if found["speedup"] >= 1.05]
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
