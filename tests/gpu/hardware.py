"""Runs programs on the real GPU: bare, under kprobe, and under Nsight Systems."""

import glob
import importlib.util
import os
import shutil
import sqlite3
import statistics
from collections import defaultdict

import pytest
from support import LIBRARY, RECORDINGS, kprobe, run

LIBRARIES = ["cublas", "cufft", "curand", "cusolver", "cusparse"]


def command_for(source, directory):
    """Scripts are named after the framework they need. Skips the test if that is missing."""
    if source.suffix == ".py":
        framework = "taichi" if source.stem == "particles" else source.stem.split("_")[0]
        if not importlib.util.find_spec(framework):
            pytest.skip(f"needs {framework}")
        return ["python", source]
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    libraries = [f"-l{name}" for name in LIBRARIES if f"#include <{name}" in source.read_text()]
    run(["nvcc", "-g", "-O2", "-arch=native", source, "-o", directory / source.stem, *libraries])
    return [directory / source.stem]


def cupti_variables(release):
    """The settings for another CUPTI than the machine's: "12", "LATER", or "" for none."""
    name = f"KPROBE_TEST_CUPTI_{release}"
    if release and name not in os.environ:
        pytest.skip(f"needs another libcupti, named in {name}")
    return {"KPROBE_CUPTI": os.environ[name]} if release else {}


def record(command, directory, mode):
    return run(command, {"LD_PRELOAD": LIBRARY, "KPROBE_OUTPUT": directory, "KPROBE_MODE": mode})


def keep_recording(name, command, directory, mode="full"):
    """With KPROBE_TEST_KEEP=1, records the program afresh as a fixture in tests/recordings."""
    if os.environ.get("KPROBE_TEST_KEEP"):
        kprobe("run", "-o", directory / "keep", "--mode", mode, "--", *command)
        (trace,) = (directory / "keep").iterdir()
        shutil.move(trace, RECORDINGS / f"{name}.kpt")


def find_nsys():
    bundled = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or next(iter(bundled), None) or pytest.skip("needs Nsight Systems")


def nsight_kernels(command, directory):
    """The count and the median duration of each kernel, by its symbol."""
    nsys = find_nsys()
    options = ["-t", "cuda", "-s", "none", "--cuda-graph-trace=node", "--export", "sqlite"]
    run([nsys, "profile", *options, "-o", directory / "nsight", *command])
    assert (directory / "nsight.sqlite").exists(), "nsys exported nothing: is libdw.so.1 missing?"
    durations = defaultdict(list)
    with sqlite3.connect(directory / "nsight.sqlite") as database:
        for symbol, duration in database.execute(
            "SELECT value, end - start FROM CUPTI_ACTIVITY_KIND_KERNEL"
            " JOIN StringIds ON id = mangledName"
        ):
            durations[symbol].append(duration)
    return {symbol: (len(times), statistics.median(times)) for symbol, times in durations.items()}
