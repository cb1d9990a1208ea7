"""A call that repeats is recorded from memory, and must never be taken for a similar one."""

import random

import kpt
import pytest
from standin import PROGRAMS, record_script

FORMS = ["cuLaunchKernel", "cuLaunchKernel_ptsz", "cuLaunchKernelEx"]
SIZES = ("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z", "shared_bytes")
BODY = """
    init()
    contexts = [create("cuCtxCreate_v2", 0, 0) for _ in range(2)]
    modules = [create("cuModuleLoadData", b"") for _ in range(2)]
    kernels = [kernel(f"k{{i}}-0", module=modules[i]) for i in range(2)]
    streams = [0, new_stream(), new_stream()]
    for form, which, version, stream, context, captured, *sizes in {launches}:
        if version:
            call("cuModuleUnload", modules[which])
            modules[which] = create("cuModuleLoadData", b"")
            kernels[which] = kernel(f"k{{which}}-{{version}}", module=modules[which])
        call("cuCtxSetCurrent", contexts[context])
        if captured:
            call("cuStreamBeginCapture_v2", streams[stream], 0)
        submit = launch_ex if form.endswith("Ex") else launch
        submit(kernels[which], streams[stream], sizes[:3], sizes[3:6], sizes[6], form)
        if captured:
            end_capture(streams[stream])
    print(*streams, *contexts)
"""


def wander(generator, count):
    """Each launch differs from the one before in one respect at most."""
    choices = {0: FORMS, 1: [0, 1], 3: [0, 1, 2], 4: [0, 1], **{i: [1, 2] for i in range(6, 13)}}
    launch = [FORMS[0], 0, 0, 0, 0, False, *[1] * 7]
    for number in range(1, count + 1):
        field = generator.choice(list(choices))
        changed = [*launch[:field], generator.choice(choices[field]), *launch[field + 1 :]]
        launch = changed if generator.random() < 0.3 else launch
        version = number if generator.random() < 0.01 else 0
        captured = bool(changed[3]) and generator.random() < 0.05
        yield [*changed[:2], version, *changed[3:5], captured, *changed[6:]]


@pytest.mark.parametrize("seed", range(3))
def test_each_launch_is_recorded_as_it_was_made(tmp_path, seed):
    launches = list(wander(random.Random(seed), 3000))
    recording = record_script(tmp_path, BODY.format(launches=launches), mode="host")
    handles, trace = list(map(int, recording.stdout.split())), recording.records()
    calls = [call for call in trace.calls if call.name in FORMS]
    assert len(calls) == len(launches) and len(set(handles)) == 5

    versions = [0, 0]
    for call, (form, which, version, stream, context, captured, *sizes) in zip(calls, launches):
        versions[which] = version or versions[which]
        shape = trace.shapes[call.object - 1]
        assert (call.name, trace.strings[shape.name]) == (form, f"k{which}-{versions[which]}")
        assert [getattr(shape, size) for size in SIZES] == sizes
        assert bool(call.flags & kpt.CAPTURED) == captured
        if stream:
            assert call.stream.handle == handles[stream]
        else:
            assert call.stream.handle == (2 if form.endswith("ptsz") else 1)
            assert call.stream.context == handles[3 + context]


def launches_of(directory, body):
    trace = record_script(directory, body, mode="host").records()
    return [call for call in trace.calls if call.name == "cuLaunchKernel"]


def test_callers_of_one_helper_are_told_apart(tmp_path):
    body = f"""
    init()
    ctypes.CDLL("{PROGRAMS}/librepeat.so").alternate(c_uint64(kernel("k")), c_uint64(10))
    """
    stacks = [call.native_stack for call in launches_of(tmp_path, body)]
    assert stacks[0] != stacks[2] and stacks == [stacks[0], stacks[0], stacks[2]] * 10


def test_stream_whose_handle_is_used_again(tmp_path):
    body = """
    init(); k = kernel("k")
    for independent in True, False:
        stream = new_stream(independent)
        for _ in range(3):
            launch(k, stream)
        call("cuStreamDestroy_v2", stream)
    """
    streams = [call.stream for call in launches_of(tmp_path, body)]
    assert len({stream.handle for stream in streams}) == 1
    assert [stream.kind for stream in streams] == [kpt.INDEPENDENT] * 3 + [kpt.BLOCKING] * 3


def test_repeated_look_up_keeps_its_own_result_and_heeds_a_pause(tmp_path):
    body = """
    init()
    module, handle = create("cuModuleLoadData", b""), c_uint64()
    for i in range(60):
        if i % 10 in (4, 6):
            call("cuProfilerStop" if i % 10 == 4 else "cuProfilerStart")
        status("cuModuleGetFunction", byref(handle), module, b"k%d" % (i % 3))
        if i % 10 not in (4, 5):
            print(handle.value)
    """
    recording = record_script(tmp_path, body, mode="host")
    found = [c.object for c in recording.records().calls if c.name == "cuModuleGetFunction"]
    assert found == list(map(int, recording.stdout.split())) and len(set(found)) == 3
