"""A trace says which API each call belongs to, and which language each frame is in."""

import kpt
from standin import record_script
from support import BUILD, LIBRARY, RECORDINGS, report, run


def advice_of(trace):
    return " ".join(finding["advice"] for finding in report(trace)["findings"])


def test_the_recorder_fills_in_both_columns(tmp_path):
    trace = record_script(tmp_path, 'init(); launch(kernel("k")); sync()').records()
    apis = {(trace.strings[function.name][:2], function.api) for function in trace.functions}
    others = {("vk", kpt.VULKAN), ("gl", kpt.OPENGL), ("eg", kpt.OPENGL)}
    assert {api for api in apis if api[1] != kpt.CPU} == {
        ("cu", kpt.CUDA),
        ("cl", kpt.OPENCL),
        *others,
    }
    (call,) = [call for call in trace.calls if call.name == "cuLaunchKernel"]
    assert trace.frames[call.python_stack - 1].language == kpt.PYTHON
    assert trace.frames[call.native_stack - 1].language == kpt.NATIVE


def test_the_column_and_not_the_name_decides_whose_advice_is_given(tmp_path):
    command = [BUILD / "tests/opencl/queues", "two-queues"]
    run(command, {"LD_PRELOAD": LIBRARY, "KPROBE_MODE": "full"}, cwd=tmp_path)
    (trace,) = tmp_path.glob("*.kpt")
    kpt.replace(trace, b"\0cl", b"\0cu")
    assert "cuEnqueueNDRangeKernel" in kpt.read(trace).strings
    assert "clFinish" in advice_of(trace)


def test_without_the_column_the_name_decides(tmp_path):
    trace = tmp_path / "first-release.kpt"
    trace.write_bytes((RECORDINGS / "cases/cuda_malloc_each_step.kpt").read_bytes())
    assert {function.api for function in kpt.read(trace).functions} == {0}
    assert "clCreateBuffer" not in advice_of(trace)
    kpt.replace(trace, b"\0cuMem", b"\0clMem")
    assert "clCreateBuffer" in advice_of(trace)
