"""OpenGL programs on Mesa's CPU device."""

import sys

import pytest
from shaders import ENVIRONMENT, SOURCES, compile_program, record, sound_report
from standin import kernel_counts
from support import check_annotated_lines, run, warning_kinds

LIBRARIES = ["-lEGL", "-lGL", "-lX11"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("opengl", tmp_path_factory.mktemp("opengl"), *LIBRARIES)


def check_loop(process):
    check_annotated_lines(process, SOURCES / "opengl.c")
    assert (kernel_counts(process), process["loop"]["steps"]) == ({"count": 50}, 50)
    assert (process["kernels"][0]["grid"], process["kernels"][0]["block"]) == (
        [4, 1, 1],
        [16, 1, 1],
    )
    assert process["counts"]["kernels"] == 50 and process["ledger_ns"]["kernel"]


@pytest.mark.parametrize("scenario", ["", "looked-up", "glx", "glx looked-up"])
def test_each_way_in(tmp_path, program, scenario):
    display = ["xvfb-run", "--auto-servernum"] * ("glx" in scenario)
    recording = record([*display, program, scenario], tmp_path)
    assert recording.stdout == "50 0\n"
    check_loop(sound_report(recording))


def test_a_plugin_that_brings_its_own_libraries(tmp_path):
    plugin = compile_program("opengl", tmp_path, "-shared", "-fPIC", *LIBRARIES)
    script = f"import ctypes; ctypes.CDLL('{plugin}').main(0, None)"
    check_loop(sound_report(record([sys.executable, "-c", script], tmp_path)))


@pytest.mark.parametrize("scenario", ["errors", "query-buffer", "draw"])
def test_the_program_sees_no_difference(tmp_path, program, scenario):
    recording = record([program, scenario], tmp_path)
    assert recording.stdout == run([program, scenario], ENVIRONMENT).stdout
    process = sound_report(recording)
    assert process["counts"]["launches"] == 50
    assert ("drawing" in warning_kinds(process)) == (scenario == "draw")


def test_a_program_that_only_draws_leaves_nothing(tmp_path, program):
    recording = record([program, "only draw"], tmp_path)
    assert (recording.stderr, recording.traces) == ("", [])


def test_a_process_without_opengl_finds_none_of_it(tmp_path):
    script = "import ctypes; print(hasattr(ctypes.CDLL(None), 'eglGetProcAddress'))"
    assert record([sys.executable, "-c", script], tmp_path).stdout == "False\n"
