"""Debian's Kokkos through its Tools interface, and recordings of both libraries from a GPU."""

import json
import sys

import pytest
from standin import ENVIRONMENT, SOURCES, STANDIN, kernel_counts, record
from support import BUILD, RECORDINGS, kprobe, line_of, report, run

SOURCE = SOURCES / "kokkos_labels.cpp"
KEPT = RECORDINGS / "cxx"
# Microseconds a step, with no profiler, on the machine and in the minute of the recordings.
MEASURED = json.loads((KEPT / "measured.json").read_text())


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("kokkos") / "labels"
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    (cuda,) = [option["value"] for option in options if option["name"] == "toolkit_include"]
    flags = ["-O1", "-g", "-isystem", "/usr/include/trilinos", "-isystem", cuda]
    run(["g++", *flags, SOURCE, "-o", path, STANDIN / "libcuda.so.1", "-ltrilinos_kokkoscore"])
    return path


def test_labels_and_regions_with_no_fence_added(program, tmp_path):
    recording = record([program], tmp_path)
    assert recording.stdout == run([program], ENVIRONMENT).stdout == "30 fences\n"
    process = recording.report()
    assert kernel_counts(process) == {"flux": 30, "energy": 30, "shared_by_all": 30}
    assert process["sites"][0]["line"] == line_of(SOURCE, "cuLaunchKernel")
    assert (
        len(recording.records().ranges)
        == report(tmp_path, "--range", "step")["loop"]["steps"]
        == 30
    )


def test_users_own_tool_stays(program, tmp_path):
    tool = "void kokkosp_begin_parallel_for(char *name) { __builtin_puts(name); }"
    (tmp_path / "tool.c").write_text(tool)
    run(["gcc", "-shared", "-fPIC", "-o", "tool.so", "tool.c"], cwd=tmp_path)
    env = {"KOKKOS_PROFILE_LIBRARY": tmp_path / "tool.so"}
    bare = run([program], {**ENVIRONMENT, **env}).stdout
    recording = record([program], tmp_path, **env)
    assert recording.stdout == bare and bare.count("flux") == 30
    assert int(bare.split()[-2]) > 30  # which is what a tool costs that does not decline them
    assert kernel_counts(recording.report()) == {"shared_by_all": 90}


def check_first(process, rule, file, line, slow, fixed):
    first = process["findings"][0]
    assert (first["rule"], first["site"]["line"]) == (rule, line)
    assert first["site"]["file"].endswith(file)
    assert 1 / first["speedup"] == pytest.approx(MEASURED[fixed] / MEASURED[slow], abs=0.10)
    others = [each for each in process["findings"][1:] if each["rule"] != "launch-bound"]
    assert all(each["speedup"] < 1.05 for each in others)
    return first


@pytest.mark.parametrize(
    ("habit", "rule", "line", "label", "advice"),
    [
        ("a", "alloc-in-loop", 29, "View flux", "Make the View once"),
        ("r", "sync-in-loop", 35, "energy", "Reduce into a device View"),
        ("c", "scalar-access", 39, "copy of u", "deep_copy"),
        ("f", "sync-in-loop", 41, "end of step", "Kokkos::fence()"),
    ],
)
def test_each_habit_is_one_finding(habit, rule, line, label, advice):
    process = report(KEPT / f"heat_{habit}.kpt")
    first = check_first(process, rule, "kokkos_heat.cpp", line, f"heat_{habit}", "heat")
    assert first["label"] == label and f'"{label}"' in first["summary"]
    assert advice in first["advice"] and first["via"][0]["package"] == "kokkos"
    assert {"flux", "update", "energy"} <= set(kernel_counts(process))


def test_kernels_without_labels():
    counts = kernel_counts(report(KEPT / "heat_unlabelled.kpt"))
    names = ["ParallelFor<simulate::lambda#2>", "ParallelFor<simulate::lambda#3>"]
    assert [counts[name] for name in [*names, "ParallelReduce<simulate::lambda#1>"]] == [2020] * 3
    text = kprobe("report", KEPT / "heat_unlabelled.kpt").stdout
    assert "lambda#2" in text and "lambda#3" in text


def test_solver():
    process = report(KEPT / "cg_r.kpt")
    first = check_first(process, "scalar-access", "ginkgo_cg.cpp", 60, "cg_r", "cg")
    assert "residual check" in first["advice"]
    (solver,) = [loop for loop in process["loops"] if loop["name"] == "solver"]
    assert solver["steps"] == 6 * 401 and solver["site"]["line"] == 60
    assert solver["untraced_step_ns"] == pytest.approx(1000 * MEASURED["cg_r"], rel=0.1)
    assert "solver: 2,406 iterations of" in kprobe("report", KEPT / "cg_r.kpt").stdout


def test_solvers_ranges():
    assert report(KEPT / "cg_ranges.kpt", "--range", "iteration")["loop"]["steps"] == 2400


@pytest.mark.parametrize(
    "setting",
    [
        "os.environ['KOKKOS_PROFILE_LIBRARY'] = 'own.so'",
        "libc.putenv(kept := b'KOKKOS_PROFILE_LIBRARY=own.so')",
    ],
)
def test_tool_that_the_program_names_as_it_runs(tmp_path, setting):
    """Kokkos would abort if both variables were set."""
    script = f"""import ctypes, os
libc = ctypes.CDLL(None)
libc.getenv.restype = ctypes.c_char_p
print(libc.getenv(b'KOKKOS_TOOLS_LIBS').endswith(b'libkprobe.so'))
{setting}
print(libc.getenv(b'KOKKOS_TOOLS_LIBS'), libc.getenv(b'KOKKOS_PROFILE_LIBRARY'))"""
    assert record([sys.executable, "-c", script], tmp_path).stdout == "True\nNone b'own.so'\n"
