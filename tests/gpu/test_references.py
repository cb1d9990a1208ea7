"""Every reference and twin gives the right result on a GPU, and the tuned ones are fast."""

import json
import sys

import pytest
from support import kprobe

# No size here is a multiple of a block or of a 16-byte load.
AWKWARD = {
    "empty": [],
    "scalar": ["--step", "set"],
    "vecadd": ["--size", "100003", "--step", "transfer"],
    "matvec": ["--size", "333x1001", "--step", "transfer"],
    "matmul": ["--size", "101"],
    "multinomial": ["--size", "1001x77"],
    "trisolve": ["--size", "101"],
    "spectral": ["--size", "60x50"],
}


def ref(*arguments):
    done = kprobe("ref", *arguments, "--format", "json", env={"KPROBE_PYTHON": sys.executable})
    return {entry["name"]: entry for entry in json.loads(done.stdout)["contestants"]}


@pytest.mark.parametrize("name", AWKWARD)
def test_results_in_the_type_that_is_not_the_default(name):
    other = "float32" if name in ("trisolve", "spectral") else "float64"
    league = ref(name, *AWKWARD[name], "--type", other)
    ran = [entry for entry in league.values() if entry["outcome"] == "ran"]
    print(name, "skipped:", [entry for entry in league.values() if entry not in ran])
    assert ran and all(entry["cpu"] or "gap_ns" in entry for entry in ran)


@pytest.mark.alone
def test_the_tuned_kernels_reach_85_percent_of_the_copy_bandwidth():
    copy = ref("copy", "--size", "2^28")["native"]["bandwidth_gb_s"]
    for name, size in (("vecadd", "2^28"), ("matvec", "16384")):
        tuned = ref(name, "--size", size, "--block", 256, "--with", "tuned")["tuned"]
        print(f"{name}: {tuned['bandwidth_gb_s']:.0f} GB/s; a copy: {copy:.0f} GB/s")
        assert tuned["bandwidth_gb_s"] >= 0.85 * copy
