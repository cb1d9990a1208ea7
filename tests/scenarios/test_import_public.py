"""Other people's traces in ../shared/traces give the figures and the readings of its README."""

import csv
import functools
from decimal import Decimal

import pytest
from foreign import SHARED, needs_shared
from support import as_json, report

pytestmark = needs_shared

# kernels, copies, memsets, kernel_ns, busy_ns, span_ns
FIGURES = {
    "tracelens/h100_bert_small": (60, 1, 0, 307197, 309437, 3907825),
    "tracelens/h100_qwen05b": (1465, 1, 241, 45432698, 45647300, 49652832),
    "hta/ns_resolution": (4350, 1600, 145, 468153602, 472454441, 480029179),
    "hta/alexnet": (79, 16, 3, 10692000, 66141000, 12920244000),
    "hta/event_sync_multi_stream": (3, 0, 3, 369000, 372000, 19506000),
    "hta/triton_example": (1, 0, 0, 1760, 1760, 1760),
    "kineto/resnet50_workers0_span1": (8772, 12, 312, 591532000, 603558000, 996477000),
    "kineto/resnet50_workers4_span1": (8868, 12, 378, 594868000, 614413000, 801550000),
}


@functools.cache
def read(name):
    return report(SHARED / f"{name}.json.gz")


def share(process, account):
    return process["ledger_ns"][account] / process["window_ns"]


@pytest.mark.parametrize("name", FIGURES)
def test_figures(name):
    process = read(name)
    counts = [process["counts"][key] for key in ("kernels", "copies", "memsets")]
    times = [process["gpu"][key] for key in ("kernel_ns", "busy_ns", "span_ns")]
    assert (*counts, *times) == FIGURES[name]
    assert process["ledger_ns"]["probe"] == 0  # the path fills the window


def test_small_bert_is_held_up_by_its_own_program():
    process = read("tracelens/h100_bert_small")
    assert (process["verdict"], process["loop"]["steps"]) == ("host-bound", 1)
    assert share(process, "program") > 0.8
    assert process["findings"][0]["rule"] == "launch-bound"
    assert process["findings"][0]["site"]["file"].endswith("modeling_bert.py")


def test_kernel_table_equals_that_of_tracelens():
    expected = {}
    with open(SHARED / "tracelens/h100_bert_small.kernel_summary.csv", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            count, total = expected.get(row["Kernel name"], (0, 0))
            expected[row["Kernel name"]] = (
                count + int(row["Kernel duration (µs)_count"]),
                total + round(Decimal(row["Kernel duration (µs)_sum"]) * 1000),
            )
    kernels = read("tracelens/h100_bert_small")["kernels"]
    assert {kernel["symbol"]: (kernel["count"], kernel["total_ns"]) for kernel in kernels} == {
        name: row for name, row in expected.items() if not name.startswith("Memcpy")
    }


def test_qwen_is_gpu_bound_although_it_begins_with_a_long_sync():
    process = read("tracelens/h100_qwen05b")
    assert process["verdict"] == "gpu-bound"
    assert share(process, "sync") < 0.01
    assert process["counts"]["kernels_without_call"] == 436


def test_full_queue_is_not_launch_overhead():
    process = read("hta/ns_resolution")
    assert process["verdict"] == "gpu-bound"
    assert share(process, "launch") < 0.01
    assert all(finding["speedup"] < 1.05 for finding in process["findings"])


def test_alexnet_is_start_up():
    assert read("hta/alexnet")["verdict"] == "startup"


def test_triton_launch_comes_through_the_driver():
    assert read("hta/triton_example")["counts"]["launches"] == 1


def test_trace_of_the_cpu_alone_is_no_error():
    assert read("hta/cpu_only")["verdict"] == "no-gpu-work"


def test_loading_data_in_the_main_process_is_a_host_stall():
    finding = read("kineto/resnet50_workers0_span1")["findings"][0]
    assert (finding["rule"], finding["site"]["line"]) == ("host-stall", 44)
    assert "DataLoader" in finding["summary"]


@pytest.mark.parametrize(("workers", "marker_us"), [(0, 174_829), (4, 139_692)])
def test_steps_are_the_markers(workers, marker_us):
    process = read(f"kineto/resnet50_workers{workers}_span1")
    assert process["loop"]["steps"] == process["window_steps"] == 6
    # The last step also takes in the kernels that outlast its marker.
    assert process["window_ns"] / 6000 == pytest.approx(marker_us, rel=0.02)


def test_workers_make_it_faster_on_the_host_alone():
    traces = [SHARED / f"kineto/resnet50_workers{workers}_span1.json.gz" for workers in (0, 4)]
    comparison = as_json("compare", *traces)
    assert (comparison["verdict"], comparison["cause"]) == ("faster", "host")
    assert comparison["ratio"] == pytest.approx(139_692 / 174_829, rel=0.02)


def test_an_earlier_backlog_is_not_the_hosts():
    process = read("tracelens/mi300_sglang_decode")
    assert (process["verdict"], process["findings"]) == ("unknown", [])
    assert process["ledger_ns"]["unattributed"] == pytest.approx(463e6, rel=0.002)


def test_waits_for_collectives_are_no_gaps_between_kernels():
    process = read("tracelens/mi300_resnet")
    assert share(process, "latency") < 0.02
    assert all(finding["speedup"] < 1.05 for finding in process["findings"])


def test_one_slow_launch_is_not_fourteen_short_ones():
    slow, graph = read("hta/mi250_one_slow_launch")["findings"]
    assert (slow["rule"], graph["rule"]) == ("slow-call", "launch-bound")
    assert slow["speedup"] == pytest.approx(9.29 / (9.29 - 6.54), rel=0.01)
    assert graph["speedup"] < 9.29 / 6.54
