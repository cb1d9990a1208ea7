"""The OpenCL twins of kprobe ref, on PoCL. The harness checks each result against the CPU's."""

import json
import re

import pytest
from support import BUILD, kprobe


def ref(*arguments, status=0, **env):
    env = {"POCL_CACHE_DIR": BUILD / "pocl-cache", **env}
    return kprobe("ref", *arguments, "--with", "opencl", "--format", "json", env=env, status=status)


@pytest.mark.parametrize(
    "arguments",
    [
        "empty",
        "scalar --step set",
        "vecadd --size 1003 --step transfer",
        "matvec --size 33x101 --type float64",
        "matmul --size 21",
    ],
)
def test_each_runs_and_is_explained(arguments):
    contestants = json.loads(ref(*arguments.split()).stdout)["contestants"]
    (entry,) = [entry for entry in contestants if entry["name"] == "opencl"]
    assert entry["outcome"] == "ran"
    assert sum(entry["ledger_ns"].values()) == entry["step_ns"]


def test_no_platform_names_the_package(tmp_path):
    done = ref("empty", status=None, OCL_ICD_VENDORS=tmp_path)
    assert "no OpenCL platform; install pocl-opencl-icd" in done.stdout + done.stderr


def test_a_failed_build_shows_its_log():
    done = ref("vecadd", "--size", 10, status=None, POCL_EXTRA_BUILD_FLAGS="-Dsum=7")
    assert done.returncode
    assert re.search("does not build: .*expected", done.stdout + done.stderr)
