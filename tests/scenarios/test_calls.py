"""What is kept of each kind of driver call."""

from itertools import dropwhile

import kpt
import pytest
from kpt import ASYNC, BATCH, FROM_HOST, MANAGED, PINNED, TO_HOST
from standin import kernel_counts, record_script
from support import warning_kinds

both_modes = pytest.mark.parametrize("mode", ["full", "host"])


@both_modes
def test_every_launch_form(tmp_path, mode):
    body = """
        init()
        shape = dict(grid=(70000, 3, 2), block=(8, 4, 2), shared=96)
        for suffix in "", "_ptsz":
            for form in "cuLaunchKernel", "cuLaunchCooperativeKernel":
                launch(kernel(form + suffix), form=form + suffix, **shape)
            form = "cuLaunchKernelEx" + suffix
            launch_ex(kernel(form), form=form, **shape)
        form = "cuLaunchCooperativeKernelMultiDevice"
        import struct
        call(form, struct.pack("Q7IQQ", kernel(form), 70000, 3, 2, 8, 4, 2, 96, 0, 0), 1, 0)
        sync()
    """
    process = record_script(tmp_path, body, mode=mode).report()
    assert process["counts"]["launches"] == len(process["kernels"]) == 7
    assert set(kernel_counts(process)) <= {call["name"] for call in process["calls"]}
    for kernel in process["kernels"]:
        assert (kernel["grid"], kernel["block"]) == ([70000, 3, 2], [8, 4, 2])
        assert kernel["shared_bytes"] == 96
        assert kernel["registers"] == (24 if mode == "full" else None)


@both_modes
def test_legacy_launches_count_and_failed_ones_and_host_functions_do_not(tmp_path, mode):
    body = """
        init()
        old = kernel("old")
        call("cuLaunch", old)
        call("cuLaunchGrid", old, 2, 2)
        call("cuLaunchGridAsync", old, 2, 2, 0)
        assert status("cuLaunchKernelEx", byref(LaunchConfig()), 0, 0, 0) == 400
        call("cuLaunchHostFunc", 0, ctypes.CFUNCTYPE(None, c_uint64)(print), 42)
        sync()
    """
    recording = record_script(tmp_path, body, mode=mode)
    process = recording.report()
    assert recording.stdout == "42\n"
    assert (process["counts"]["launches"], kernel_counts(process)) == (3, {"old": 3})
    assert {"cuLaunchHostFunc", "cuLaunchKernelEx"} <= {call["name"] for call in process["calls"]}


def test_stream_zero_means_two_things(tmp_path):
    body = """
        init()
        k = kernel("k")
        launch(k)
        launch(k, stream=1, form="cuLaunchKernel_ptsz")
        launch(k, form="cuLaunchKernel_ptsz")
        launch(k, stream=2)
        launch(k, new_stream(independent=False))
        launch_ex(k, new_stream())
        sync()
    """
    calls = [c for c in record_script(tmp_path, body).records().calls if "Launch" in c.name]
    thread = calls[0].thread
    assert [(call.stream.kind, call.stream.thread) for call in calls] == [
        *[(kpt.LEGACY, 0)] * 2,
        *[(kpt.BLOCKING, thread)] * 2,
        (kpt.BLOCKING, 0),
        (kpt.INDEPENDENT, 0),
    ]


def test_each_context_has_its_own_default_stream(tmp_path):
    body = """
        init()
        for context in 100, 200, 100:
            call("cuCtxSynchronize_v2", context)
    """
    calls = record_script(tmp_path, body).records().calls[1:]
    assert [call.stream.context for call in calls] == [100, 200, 100]


@both_modes
def test_captured_work_counts_when_its_graph_runs(tmp_path, mode):
    body = """
        init()
        node, eager = kernel("node", 5000), kernel("eager")
        stream, forked, other = new_stream(), new_stream(), new_stream()
        event = create("cuEventCreate", 0)
        call("cuStreamBeginCapture_v2", stream, 0)
        launch(node, stream)
        call("cuMemcpyDtoHAsync_v2", pinned(4), device(4), 4, stream)
        call("cuEventRecord", event, stream)
        call("cuStreamWaitEvent", forked, event, 0)
        launch(node, forked)
        launch(eager, other)
        graph = end_capture(stream)
        for _ in range(7):
            call("cuGraphLaunch", graph, stream)
        launch(eager, stream)
        sync()
    """
    recording = record_script(tmp_path, body, mode=mode)
    process = recording.report()
    counts = process["counts"]
    assert (counts["launches"], counts["graph_launches"], counts["scalar_reads"]) == (2, 7, 0)
    assert "recorded 9 launches" in recording.stderr
    (graph,) = process["graphs"]
    assert graph["count"] == 7
    if mode == "full":
        assert kernel_counts(process) == {"node": 14, "eager": 2}
        assert (counts["copies"], counts["kernels_without_call"]) == (7, 0)
        assert graph["median_ns"] == 5000 + 1000 + 5000
        trace = recording.records()
        assert sum(bool(o.flags & kpt.IN_GRAPH) for o in trace.operations) == 21
        # The stand-in numbers every call. A sync or an event of kprobe's would leave a gap.
        ids = [
            call.correlation for call in dropwhile(lambda c: "Launch" not in c.name, trace.calls)
        ]
        assert ids == list(range(ids[0], ids[-1] + 1))


TRANSFERS = [
    ('"cuMemcpyHtoD_v2", gpu, host, 100', 100, FROM_HOST),
    ('"cuMemcpyHtoD_v2_ptds", gpu, locked + 8, 101', 101, FROM_HOST | PINNED),
    ('"cuMemcpyDtoH_v2", host, gpu, 102', 102, TO_HOST),
    ('"cuMemcpyDtoHAsync_v2", registered, gpu, 103, 0', 103, ASYNC | TO_HOST | PINNED),
    ('"cuMemcpyDtoDAsync_v2_ptsz", gpu, gpu, 5 << 32, 0', 5 << 32, ASYNC),
    ('"cuMemcpy", gpu, host, 104', 104, FROM_HOST),
    ('"cuMemcpyAsync", locked, gpu, 105, 0', 105, ASYNC | TO_HOST | PINNED),
    ('"cuMemcpy", gpu, unified, 106', 106, MANAGED),
    ('"cuMemcpyPeer", gpu, 0, gpu, 0, 107', 107, 0),
    ('"cuMemcpy2D_v2", flat', 60 * 4, FROM_HOST),
    ('"cuMemcpy3DAsync_v2", deep, 0', 60 * 4 * 3, ASYNC | TO_HOST | PINNED),
    ('"cuMemcpyBatchAsync_v2", *batch, 2, 0, 0, 0, 0', 30, ASYNC | BATCH | FROM_HOST),
    ('"cuMemcpyWithAttributesAsync", host, gpu, 108, 0, 0', 108, ASYNC | TO_HOST),
    ('"cuMemcpy3DWithAttributesAsync", box, 0, 0', 5 * 4 * 3, ASYNC | FROM_HOST | PINNED),
    ('"cuMemcpy3DBatchAsync_v2", 2, box + box, 0, 0', 120, ASYNC | BATCH | FROM_HOST | PINNED),
    ('"cuMemsetD8_v2", gpu, 0, 10', 10, 0),
    ('"cuMemsetD16Async", gpu, 0, 10, 0', 20, ASYNC),
    ('"cuMemsetD2D32_v2", gpu, 512, 0, 10, 3', 120, 0),
]


@both_modes
def test_size_direction_and_pinning_of_transfers(tmp_path, mode):
    body = """
        from struct import pack
        init()
        gpu, locked, unified = device(4096), pinned(4096), managed(4096)
        host, registered = pageable(4096), pageable(4096)
        call("cuMemHostRegister_v2", registered, 4096, 0)
        flat = pack("16Q", 0, 0, 1, host, 0, 0, 64, 0, 0, 2, 0, gpu, 0, 64, 60, 4)
        source = pack("11Q", 0, 0, 0, 0, 2, 0, gpu, 0, 0, 64, 4)
        deep = source + pack("14Q", 0, 0, 0, 0, 1, locked, 0, 0, 0, 64, 4, 60, 4, 3)
        box = pack("14Q", 1, locked, 0, 0, 0, 1, gpu, 0, 0, 0, 5, 4, 3, 0)
        batch = pack("2Q", gpu, gpu), pack("2Q", host, host), pack("2Q", 10, 20)
    """
    body += "".join(f"\n        call({arguments})" for arguments, _, _ in TRANSFERS)
    calls = record_script(tmp_path, body, mode=mode).records().calls[-len(TRANSFERS) :]
    assert [(call.bytes, call.flags) for call in calls] == [row[1:] for row in TRANSFERS]


def test_device_side_of_transfers(tmp_path):
    body = """
        init()
        gpu = device(4096)
        call("cuMemcpyHtoD_v2", gpu, pageable(4096), 4096)
        call("cuMemcpyDtoHAsync_v2", pinned(2048), gpu, 2048, 0)
        call("cuMemsetD32_v2", gpu, 0, 256)
        sync()
    """
    recording = record_script(tmp_path, body)
    operations = sorted(recording.records().operations, key=lambda operation: operation.start)
    assert [(operation.bytes, operation.flags) for operation in operations] == [
        (4096, FROM_HOST),
        (2048, TO_HOST | PINNED),
        (1024, 0),
    ]
    counts = recording.report()["counts"]
    assert (counts["copies"], counts["memsets"], counts["transfers"]) == (2, 1, 2)


def test_allocations_and_events_keep_their_handles(tmp_path):
    body = """
        init()
        buffer, event = create("cuMemAllocAsync", 300, 0), create("cuEventCreate", 0)
        call("cuMemFreeAsync", buffer, 0)
        launch(kernel("k", 50000))
        call("cuEventRecord", event, 0)
        assert status("cuEventQuery", event) == NOT_READY
        call("cuEventSynchronize", event)
        print(buffer, event)
    """
    recording = record_script(tmp_path, body)
    buffer, event = map(int, recording.stdout.split())
    calls = {call.name: call for call in recording.records().calls}
    assert (calls["cuMemAllocAsync"].destination, calls["cuMemAllocAsync"].bytes) == (buffer, 300)
    assert calls["cuMemFreeAsync"].destination == buffer
    assert [call.object for name, call in calls.items() if "Event" in name] == [event] * 4
    assert calls["cuEventQuery"].result == 600


@both_modes
@pytest.mark.parametrize("driver", ["current", "older"])
def test_kernel_names_follow_reused_and_library_handles(tmp_path, older_driver, driver, mode):
    body = """
        init()
        module = create("cuModuleLoadData", b"")
        first = kernel("first", module=module)
        launch(first)
        call("cuModuleUnload", module)
        second = kernel("second")
        assert second == first
        launch(second)
        launch(second)
        library = create("cuLibraryLoadData", b"", 0, 0, 0, 0, 0, 0)
        third = create("cuLibraryGetKernel", library, b"_ZN2ns5thirdIfEEvPT_")
        launch(third)
        launch(create("cuKernelGetFunction", third))
        sync()
    """
    env = {"LD_LIBRARY_PATH": older_driver} if driver == "older" else {}
    process = record_script(tmp_path, body, mode=mode, **env).report()
    assert kernel_counts(process) == {"first": 1, "second": 2, "third<float>": 2}


def test_more_shapes_than_the_caches_hold(tmp_path):
    body = """
        init()
        k = kernel("k")
        for size in range(1, 15001):
            launch(k, grid=(size, 1, 1))
        sync()
    """
    process = record_script(tmp_path, body, mode="host").report()
    (kernel,) = process["kernels"]
    assert (kernel["count"], kernel["shapes"]) == (15000, 15000)
    assert "dropped" not in warning_kinds(process)


@pytest.mark.parametrize("driver", ["current", "older"])
def test_devices_streams_and_kernels_stay_themselves_past_the_caches(
    tmp_path, older_driver, driver
):
    body = """
        init()
        k, late, stream = kernel("k"), kernel("late"), new_stream(independent=True)
        for size in range(1, 110_000):
            launch(k, grid=(size, 1, 1))
        launch(late, stream)
        sync()
    """
    env = {"LD_LIBRARY_PATH": older_driver} if driver == "older" else {}
    recording = record_script(tmp_path, body, mode="host", **env)
    process = recording.report()
    assert len(process["devices"]) == 1
    assert kernel_counts(process) == {"k": 109_999, "late": 1}
    assert [stream.kind for stream in recording.records().streams] == [kpt.LEGACY, kpt.INDEPENDENT]
