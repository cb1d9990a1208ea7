import os
import shutil
import time
from pathlib import Path

import pytest
from standin import STANDIN

LAUNCHERS = ("RANK", "OMPI_", "PMI_", "PMIX_", "PALS_", "FLUX_", "SLURM_")
MOST_ATTEMPTS = 3
CORES_NEEDED = 1.75  # a program and its sampler, less a margin for the system's own work


def pytest_configure(config):
    config.addinivalue_line("markers", "stopwatch: checks shares of real time, so needs free cores")


def cpu_seconds_for_us():
    """What this process and its children have used, and what its cores have spent idle."""
    cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    idle = sum(int(row[4]) + int(row[5]) for row in rows if row[0] in cores)
    return sum(os.times()[:4]) + idle / os.sysconf("SC_CLK_TCK")


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Measures again after a failure, but only if other work took the cores meanwhile."""
    if not pyfuncitem.get_closest_marker("stopwatch"):
        return (yield)
    test = pyfuncitem.obj

    def measure(tmp_path, **arguments):
        for attempt in range(1, MOST_ATTEMPTS + 1):
            start, before = time.monotonic(), cpu_seconds_for_us()
            try:
                return test(tmp_path=tmp_path, **arguments)
            except (AssertionError, KeyError):
                cores = (cpu_seconds_for_us() - before) / (time.monotonic() - start)
                print(f"Attempt {attempt} failed with {cores:.2f} cores to itself")
                if cores >= CORES_NEEDED or attempt == MOST_ATTEMPTS:
                    raise
            shutil.rmtree(tmp_path)
            tmp_path.mkdir()

    pyfuncitem.obj = measure
    try:
        return (yield)
    finally:
        pyfuncitem.obj = test


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory):
    """Keeps the developer's settings out of the tests, and the tests out of their cache."""
    for name in list(os.environ):
        if name.startswith(("KPROBE_", "CUDA_", "NVTX_", "STANDIN_", "LD_PRELOAD", *LAUNCHERS)):
            monkeypatch.delenv(name)
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def older_driver(tmp_path):
    """A library path whose driver cannot name kernels and lacks cuCtxSynchronize_v2."""
    directory = tmp_path / "older"
    directory.mkdir()
    (directory / "libcuda.so.1").symlink_to(STANDIN / "libcuda-older.so")
    return directory
