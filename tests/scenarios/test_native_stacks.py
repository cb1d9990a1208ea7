"""Native stacks stay exact when they are many, deep, or in libraries that come and go."""

import os
from functools import partial
from pathlib import Path

import pytest
from native import Stacks, build_library, record_with_symbols
from standin import PROGRAMS, record
from support import warning_kinds

PROGRAM = PROGRAMS / "native-stacks"
PLUGIN = """void run(void *kernel) {{ {gap}
    for (int i = 0; i < 10; i++) cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0L, 0L, 0L); }}"""


def launches(trace):
    return [call for call in trace.calls if call.name == "cuLaunchKernel"]


def test_each_of_thousands_of_stacks_is_exact_and_few_are_unwound(tmp_path):
    levels = 12
    trace = record_with_symbols([PROGRAM, "tree", levels], tmp_path, KPROBE_MODE="host").records()
    stacks = Stacks(trace)
    for number, call in enumerate(launches(trace)):
        turns = [name for name in stacks[call.native_stack] if name in ("left", "right")]
        path = "".join("1" if turn == "right" else "0" for turn in turns)
        assert (len(path), int(path, 2)) == (levels, number % 2**levels)
    assert len({call.native_stack for call in launches(trace)}) == 2**levels
    # Each unwinding is charged to kprobe.
    assert sum(each.kind == 1 for each in trace.overheads) < 2**levels / 8


def deep_stacks(tmp_path, depth):
    trace = record_with_symbols([PROGRAM, "deep", depth], tmp_path).records()
    cuts = [frame for frame in trace.frames if trace.strings[frame.function] == "..."]
    assert not any(frame.module for frame in cuts)
    return [Stacks(trace)[call.native_stack] for call in launches(trace)]


def test_a_stack_that_fits_is_whole(tmp_path):
    stack = deep_stacks(tmp_path, 50)[0]
    assert stack[:52] == ["deep"] * 50 + ["train", "main"]
    assert stack[-1] == "_start"


@pytest.mark.parametrize("depth", [70, 3000])
def test_a_deep_stack_keeps_both_ends(tmp_path, depth):
    stacks = deep_stacks(tmp_path, depth)
    assert [stack[stack.index("main") - 1] for stack in stacks] == ["train", "validate"] * 2
    for stack in stacks:
        assert stack[:34] == ["deep"] * 32 + ["...", "deep"]
        assert (len(stack), stack[-1]) == (65, "_start")


def test_a_stack_too_deep_to_check_says_that_it_goes_on(tmp_path):
    assert deep_stacks(tmp_path, 20_000) == [["deep"] * 32 + ["..."]] * 4


def plugins(directory, *flags):
    """Two with the same code, on lines 2 and 3."""
    return [
        build_library(directory, name, PLUGIN.format(gap=gap), "-g", *flags)
        for name, gap in [("a", ""), ("b", "\n")]
    ]


def record_at_one_address(directory, attempt):
    """Now and then another thread maps memory into the gap that a library has left."""
    for number in range(5):
        (directory / str(number)).mkdir()
        recording = attempt(directory / str(number))
        if len(set(recording.stdout.split())) == 1:
            return recording
    pytest.fail("the libraries must lie at one address")


def launches_by_line(recording):
    sites = [site for site in recording.report()["sites"] if site["launches"]]
    return {(Path(site["file"]).name, site["line"]): site["launches"] for site in sites}


def test_a_library_loaded_where_another_was_has_its_own_lines(tmp_path):
    a, b = plugins(tmp_path)
    recording = record_at_one_address(tmp_path, partial(record, [PROGRAM, "plugins", a, b, a]))
    assert launches_by_line(recording) == {("a.c", 2): 20, ("b.c", 3): 10}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_library_rebuilt_and_loaded_again_has_its_own_lines(tmp_path, build_id):
    """The first one's file is gone, so its launches go to the line that called it."""

    def attempt(directory):
        a, b = plugins(directory, f"-Wl,--build-id={build_id}")
        os.utime(a, ns=(0, 10**18 + 1))
        os.utime(b, ns=(0, 10**18 + 2))
        return record([PROGRAM, "plugins", a, b], directory, PLUGIN_NAME=directory / "plugin.so")

    recording = record_at_one_address(tmp_path, attempt)
    lines = launches_by_line(recording)
    assert lines.pop(("b.c", 3)) == 10
    assert [file for file, _ in lines] == ["native_stacks.c"]
    assert "no-symbols" in warning_kinds(recording.report())


def test_a_stripped_library_has_the_names_that_it_exports_and_no_others(tmp_path):
    text = """
        void launch(void *kernel) { cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0L, 0L, 0L); }
        static void hidden(void *kernel) { launch(kernel); }
        void run(void *kernel) { hidden(kernel); }
        void __run_alias(void *) __attribute__((alias("run")));
    """
    (tmp_path / "site-packages").mkdir()
    library = build_library(tmp_path / "site-packages", "core", text, "-s")
    trace = record_with_symbols([PROGRAM, "plugins", library], tmp_path).records()
    (call,) = launches(trace)
    assert Stacks(trace)[call.native_stack][:3] == ["launch", None, "run"]
