"""A pytest plugin for tools/test-aarch64, which starts the build's programs under qemu."""

import os
import shutil
import subprocess

import pytest

SYSROOT = os.environ["KPROBE_TEST_SYSROOT"]
# Meant for the program. The emulator's own loader would take them too.
GUEST_VARIABLES = {"LD_PRELOAD", "LD_LIBRARY_PATH"}


def is_emulated(program):
    """Whether it is an ELF file for machine 183, aarch64."""
    with open(shutil.which(program), "rb") as file:
        header = file.read(20)
    return header.startswith(b"\x7fELF") and header[18] == 183


@pytest.fixture(autouse=True)
def emulator(monkeypatch):
    native_run = subprocess.run

    def run(command, env=None, **options):
        is_python = os.path.basename(command[0]).startswith("python")
        program = f"{SYSROOT}/usr/bin/python3" if is_python else command[0]
        if is_emulated(program):
            env = dict(env or os.environ)
            qemu = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", SYSROOT]
            for name in GUEST_VARIABLES & env.keys():
                qemu += ["-E", f"{name}={env.pop(name)}"]
            command = [*qemu, program, *command[1:]]
        return native_run(command, env=env, **options)

    monkeypatch.setattr(subprocess, "run", run)
