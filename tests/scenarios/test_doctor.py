"""`kprobe doctor` says what a recording would do here, and how to mend what is wrong."""

import re
import sys

import pytest
from standin import ENVIRONMENT, STANDIN
from support import LIBRARY, kprobe


@pytest.fixture
def doctor(tmp_path):
    """Runs it on the stand-in, and gives its lines by health and subject."""

    def examine(status, python=sys.executable, **env):
        env = {**ENVIRONMENT, "TMPDIR": tmp_path, **env}
        done = kprobe("doctor", "--python", python, env=env, status=status, cwd=tmp_path)
        assert done.stderr == ""
        assert not list(tmp_path.glob("kprobe*"))
        assert f"LD_PRELOAD={LIBRARY.resolve()}" in done.stdout
        lines = re.sub(r"\n +", " ", done.stdout).splitlines()[2:-2]
        return {(line[:9].strip(), line[9:22].strip()): line[22:] for line in lines}

    return examine


def test_a_ready_machine(doctor):
    lines = doctor(0)
    assert lines["ok", "driver"] == "for CUDA 13.0"
    assert ("ok", "GPU 0") in lines
    cupti = (STANDIN / "libcupti.so.13").resolve()
    assert lines["ok", "CUPTI"].endswith(f"found through KPROBE_CUPTI: {cupti}")
    assert sys.version.split()[0] in lines["ok", "Python"]
    assert lines["ok", "other tools"].endswith("kprobe hands CUPTI over.")
    assert "kprobe env" in lines["note", "preload"]
    assert ("ok", "preload") in doctor(0, LD_LIBRARY_PATH=f"{STANDIN}:{LIBRARY.parent}")


@pytest.mark.parametrize(
    ("env", "subject", "remedy"),
    [
        ({"STANDIN_FAULTS": "no-device"}, "GPU", "nvidia-smi"),
        ({"STANDIN_FAULTS": "no-device", "CUDA_VISIBLE_DEVICES": "7"}, "GPU", "is '7'"),
        ({"STANDIN_FAULTS": "cupti-newer"}, "CUPTI", "KPROBE_CUPTI"),
        ({"STANDIN_FAULTS": "cupti-taken"}, "CUPTI", "another profiler"),
        ({"KPROBE_CUPTI": "/missing.so"}, "CUPTI", "/missing.so"),
        ({"CUDA_INJECTION64_PATH": "/other/tool.so"}, "other tools", "unset"),
        ({"KPROBE_OUTPUT": "/dev/null/traces"}, "traces", "KPROBE_OUTPUT"),
        ({"python": "/missing/python"}, "Python", "--python"),
    ],
)
def test_each_problem_has_its_remedy(doctor, env, subject, remedy):
    assert remedy in doctor(1, **env)["problem", subject]


def test_opencl_without_a_platform(doctor, tmp_path):
    assert "CUDA programs need none" in doctor(0, OCL_ICD_VENDORS=tmp_path)["note", "OpenCL"]
