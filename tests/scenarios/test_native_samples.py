"""Samples have native stacks where perf is allowed, and do no harm where it is not."""

import json
import os
import re
import sys
from collections import Counter

import kpt
import pytest
from native import Stacks, build_library, record_with_symbols
from standin import ENVIRONMENT, PROGRAMS, write_script
from support import KPROBE, kprobe, run, warning_kinds

PROGRAM = PROGRAMS / "native-parts"
RUNNING, BLOCKED = 1, 2
PARTS = ["arithmetic", "sorting", "spinning", "sleeping", "launching"]


@pytest.fixture(scope="module")
def perf():
    said = " ".join(kprobe("doctor", env=ENVIRONMENT, status=None).stdout.split())
    if "samples have native stacks" not in said:
        pytest.skip("perf_event_open is not allowed")


def record_parts(directory, *arguments, before=()):
    recording = record_with_symbols([*before, PROGRAM, *arguments], directory)
    lines = recording.stdout.splitlines()
    (clock,) = [json.loads(line) for line in lines if line.startswith('{"start"')]
    trace = recording.records()
    samples = [each for each in trace.samples if clock["start"] <= each.start < clock["end"]]
    return recording, clock, Stacks(trace), samples


def shares(samples, key):
    total = Counter()
    for each in samples:
        total[key(each)] += each.duration
    return Counter({name: time / sum(total.values()) for name, time in total.items()})


@pytest.mark.stopwatch
@pytest.mark.parametrize("cores", ["all", "one"])
def test_each_function_has_its_share(perf, tmp_path, cores):
    """On one core the thread never runs while the sampler does."""
    before = ["taskset", "-c", min(os.sched_getaffinity(0))] if cores == "one" else []
    _, clock, stacks, samples = record_parts(tmp_path, 350, before=before)

    def part(sample):
        return next((name for name in stacks[sample.native_stack] if name in PARTS), None)

    found = shares(samples, part)
    expected = {name: clock[name] / (clock["end"] - clock["start"]) for name in PARTS}
    assert {name: found[name] for name in PARTS} == pytest.approx(expected, abs=0.05)
    running = [each for each in samples if each.state == RUNNING and each.native_stack]
    assert shares(running, lambda each: stacks[each.native_stack][-1])["_start"] > 0.97
    assert kpt.properties(stacks.trace)["native_samples"] == "yes"


def test_the_innermost_address_is_not_taken_for_a_return_address(perf, tmp_path):
    """The loop is a function's first instruction. The byte before it is another function's."""
    text = """
        #include <pthread.h>
        static void before(void) {}
        static void *forever(void *unused) { for (;;) {} }
        static void *launch_first(void *kernel)
        { cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0L, 0L, 0L); return forever(0); }
        void run(void *kernel)
        { pthread_t thread; pthread_create(&thread, 0, launch_first, kernel); usleep(700000); }
    """
    flags = ["-g", "-O2", "-fno-inline", "-fcf-protection=none", "-Wl,-z,nodelete"]
    library = build_library(tmp_path, "loop", text, *flags)
    command = [PROGRAMS / "native-stacks", "plugins", library]
    stacks = Stacks(record_with_symbols(command, tmp_path).records())
    running = [each for each in stacks.trace.samples if each.state == RUNNING and each.native_stack]
    ((frame, _),) = Counter(each.native_stack for each in running).most_common(1)
    assert stacks.function(frame).startswith("forever")
    assert stacks.symbols[frame].line == 4


def test_a_stack_at_the_end_of_the_address_space(perf, tmp_path):
    """It is there under a debugger, and on clusters that do not randomise addresses."""
    before = ["setarch", os.uname().machine, "-R"]
    if run([*before, "true"], status=None).returncode:
        pytest.skip("needs to turn address randomisation off")
    _, _, stacks, samples = record_parts(tmp_path, 30, before=before)
    running = [stacks[each.native_stack] for each in samples if each.state == RUNNING]
    assert any("sorting" in stack and stack[-1] == "_start" for stack in running)


@pytest.mark.parametrize("how", ["closes", "forks", "threads"])
def test_a_program_that_disturbs_is_sampled_and_unharmed(perf, tmp_path, how):
    _, clock, stacks, samples = record_parts(tmp_path, 30, how)
    late = [each for each in samples if each.start > (clock["start"] + clock["end"]) / 2]
    names = {name for each in late for name in stacks[each.native_stack]}
    assert {"sorting", "sleeping", "work_briefly" if how == "threads" else "main"} <= names


def test_libraries_that_come_and_go_keep_their_own_names(perf, tmp_path):
    text = "long clock(); static void in_{0}() {{ long end = clock() + 80000; while (clock() < end)"
    text += " for (volatile int i = 0; i < 100000; i++); }}"
    text += "void run() {{ in_{0}(); }}"
    libraries = [build_library(tmp_path, name, text.format(name)) for name in "ab"]
    recording, _, stacks, samples = record_parts(tmp_path, 12, "loads", *libraries)
    spans = [line.split() for line in recording.stdout.splitlines() if line.startswith("/")]
    seen = set()
    for each in samples:
        for name in {"in_a", "in_b"} & set(stacks[each.native_stack]):
            (path,) = [path for path, start, end in spans if int(start) <= each.start <= int(end)]
            seen.add((name, path))
    assert seen == {("in_a", str(libraries[0])), ("in_b", str(libraries[1]))}


def test_beneath_python_the_stack_ends_at_the_interpreter_and_fits_its_line(perf, tmp_path):
    text = "void {}() {{ for (volatile int i = 0; i < 2000000; i++); }}\n"
    library = build_library(tmp_path, "core", text.format("first") + text.format("second"))
    body = f"""
        init()
        core, k = ctypes.CDLL({str(library)!r}), kernel("k")
        for step in range(200):
            core.first()
            core.second()
            launch(k)
    """
    recording = record_with_symbols([sys.executable, write_script(tmp_path, body)], tmp_path)
    stacks, pairs = Stacks(recording.records()), Counter()
    for each in stacks.trace.samples:
        names = stacks[each.native_stack]
        if names[:1] in (["first"], ["second"]):
            assert "_start" not in names and "..." not in names
            file, _, line = kpt.stack(stacks.trace, each.python_stack)[0]
            pairs[kpt.source_line(file, line) == f"core.{names[0]}()"] += 1
    assert pairs[True] > 10 + 4 * pairs[False]


def test_a_filter_that_kills_is_not_provoked(tmp_path):
    """All else works, a sleep still has its stack, and the report does not nag."""
    before = [PROGRAMS / "without-perf"]
    recording, _, stacks, samples = record_parts(tmp_path, 30, before=before)
    assert "seccomp=unconfined" in kpt.properties(stacks.trace)["native_samples"]
    running = [each for each in samples if each.state == RUNNING]
    assert running and not any(each.native_stack for each in running)
    blocked = [each for each in samples if each.state == BLOCKED]
    assert shares(blocked, lambda each: "sleeping" in stacks[each.native_stack])[True] > 0.8
    assert "perf" not in recording.stderr + json.dumps(recording.report()["warnings"])

    said = run([*before, KPROBE, "doctor"], ENVIRONMENT, cwd=tmp_path).stdout
    assert re.search(r"note +samples +perf_event_open would name.*seccomp=unconfined", said, re.S)


def test_code_in_the_vdso_is_not_the_users(perf, tmp_path):
    recording, *_ = record_parts(tmp_path, 30)
    assert "no-symbols" not in warning_kinds(recording.report())
