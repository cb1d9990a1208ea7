"""Vulkan programs on Mesa's CPU device. Nothing here asserts how long anything takes."""

import re
import shutil
import sys

import pytest
from shaders import SOURCES, VALIDATION, compile_program, record, sound_report
from standin import kernel_counts
from support import LIBRARY, as_json, kprobe, line_of, run, warning_kinds

SCENARIOS = ["", "spin", "timeline", "secondary", "long", "again", "again long secondary destroy"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("vulkan", tmp_path_factory.mktemp("vulkan"), "-lvulkan")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_command_is_timed_and_every_wait_explained(tmp_path, program, scenario):
    recording = record([program, scenario], tmp_path)
    each = 20 if "long" in scenario else 1
    assert recording.stdout == f"{50 * each}\n"
    process = sound_report(recording)
    assert kernel_counts(process) == {"vecadd": 50 * each}
    assert (process["kernels"][0]["grid"], process["kernels"][0]["block"]) == (
        [4, 1, 1],
        [64, 1, 1],
    )
    counts = process["counts"]
    assert (counts["copies"], counts["memsets"]) == (50 * each, 50 * each)
    recorded, again = (1, 49) if "again" in scenario else (50, 0)
    assert (counts["launches"], counts["graph_launches"]) == (recorded * each, again)
    launch = line_of(SOURCES / "vulkan.c", "// the launch")
    assert [site["line"] for site in process["sites"] if site["launches"]] == [launch]
    assert process["loop"]["steps"] == 50
    assert process["ledger_ns"]["kernel"] and not warning_kinds(process)


def test_work_starts_at_its_submit_and_not_at_its_launch(tmp_path, program):
    records = record([program, ""], tmp_path).records()
    calls = {call.correlation: call for call in records.calls if call.correlation}
    assert len(records.operations) == 150
    for operation in records.operations:
        assert calls[operation.correlation].start < calls[operation.release].start


def test_a_spin_is_one_wait(tmp_path, program):
    calls = sound_report(record([program, "spin long"], tmp_path))["calls"]
    (polls,) = [each["duration"]["count"] for each in calls if each["name"] == "vkGetFenceStatus"]
    assert 50 <= polls <= 150


@pytest.mark.parametrize(
    ("scenario", "name"),
    [
        ("main", "shader_[0-9a-f]{8}"),
        ("main label", "labelled"),
        ("label", "vecadd"),
        ("name", "named"),
    ],
)
def test_names(tmp_path, program, scenario, name):
    (found,) = kernel_counts(sound_report(record([program, scenario], tmp_path)))
    assert re.fullmatch(name, found)


def test_drawing_is_not_explained(tmp_path, program):
    recording = record([program, "draw"], tmp_path)
    process = sound_report(recording)
    assert (recording.stdout, warning_kinds(process)) == ("50\n", ["drawing"])
    assert process["ledger_ns"]["unattributed"] and not process["ledger_ns"]["sync"]


def test_a_program_that_only_draws_leaves_nothing(tmp_path, program):
    recording = record([program, "only draw"], tmp_path)
    assert (recording.stdout, recording.stderr, recording.traces) == ("0\n", "", [])


def test_host_mode_adds_no_timestamps(tmp_path, program):
    counts = sound_report(record([program, ""], tmp_path, "host"))["counts"]
    assert (counts["launches"], counts["kernels"]) == (50, None)


def findings_of_validation(output):
    return sorted(re.findall(r"Validation (?:Error|Warning): \[ (\S+)", output))


@pytest.mark.parametrize("scenario", [*SCENARIOS, "main label draw", "name"])
def test_validation_finds_nothing_more(tmp_path, program, scenario):
    bare = run([program, scenario], VALIDATION).stdout
    recording = record([program, scenario], tmp_path, **VALIDATION)
    assert findings_of_validation(recording.stdout) == findings_of_validation(bare)
    assert sound_report(recording)["counts"]["kernels"]
    # It leaves objects behind, which shows that the validation layer is there.
    assert "destroy" not in scenario or findings_of_validation(bare)


def test_a_missing_manifest_is_named(tmp_path, program):
    library = shutil.copy(LIBRARY, tmp_path)
    done = run([program], {"LD_PRELOAD": library}, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.stdout == "50\n" and "libkprobe-vulkan.json is missing" in line


def test_a_child_without_the_preload_is_left_alone(tmp_path, program):
    recording = record(["env", "-u", "LD_PRELOAD", program], tmp_path)
    assert (recording.stdout, recording.stderr, recording.traces) == ("50\n", "", [])


def test_wgpu(tmp_path):
    recording = record([sys.executable, SOURCES / "wgpu_steps.py"], tmp_path)
    process = sound_report(recording)
    assert recording.stdout == "result 40.0\n"
    assert (kernel_counts(process), process["loop"]["steps"]) == ({"grow": 40}, 40)


@pytest.mark.parametrize("name", ["empty", "scalar", "vecadd", "matvec", "matmul"])
def test_the_native_contestant_is_right(name):
    size = {"vecadd": "1003", "matvec": "33x101", "matmul": "37"}
    options = ["--size", size[name], "--type", "float64"] if name in size else []
    league = as_json("ref", name, "--with", "vulkan", *options)
    assert league["contestants"][-1]["outcome"] == "ran"


def test_no_twin_is_tried(program):
    done = kprobe("native", "--", program, status=2)
    assert "only CUDA's and OpenCL's work can be run again" in done.stderr
