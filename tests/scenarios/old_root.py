"""A root that holds glibc 2.28, Python 3.9, a shell and PoCL, all from conda-forge, and no more."""

import platform

import pytest
from support import ROOT, run

GLIBC = "2.28"
PREFIX = ROOT / f".cache/root-{GLIBC}"
SYSROOT = PREFIX / f"{platform.machine()}-conda-linux-gnu/sysroot"
PACKAGES = [
    f"sysroot_linux-{platform.machine().removeprefix('x86_')}={GLIBC}",
    *["python=3.9", "pip", "pyopencl", "pocl-cpu", "bash", "bubblewrap"],
]


class OldRoot:
    """`home` is its /home, and the only place that a command can write to for good."""

    def __init__(self, home):
        if not (PREFIX / "bin/bwrap").exists():
            channel = ["--override-channels", "--channel", "conda-forge"]
            run(["micromamba", "create", "--yes", "--prefix", PREFIX, *channel, *PACKAGES])
        self.home = home
        allowed = run([PREFIX / "bin/bwrap", "--ro-bind", "/", "/", "true"], status=None)
        if allowed.returncode:
            pytest.skip(f"no mount namespace: {allowed.stderr.strip()}")

    def run(self, script):
        """Runs a shell script in /home, with /home/bin first on its PATH."""
        options = [
            ["--tmpfs", "/tmp", "--ro-bind", PREFIX, PREFIX],
            ["--symlink", SYSROOT / "lib64", "/lib64"],
            ["--symlink", "/lib64", "/lib"],
            ["--symlink", PREFIX / "bin/bash", "/bin/sh"],
            ["--symlink", PREFIX / "lib/libOpenCL.so.1", "/usr/lib64/libOpenCL.so.1"],
            ["--ro-bind", "/proc", "/proc", "--ro-bind", "/sys", "/sys", "--dev", "/dev"],
            ["--bind", self.home, "/home", "--chdir", "/home"],
            ["--clearenv", "--setenv", "HOME", "/home"],
            ["--setenv", "PATH", f"/home/bin:{PREFIX}/bin"],
        ]
        return run([PREFIX / "bin/bwrap", *sum(options, []), "/bin/sh", "-ec", script])
