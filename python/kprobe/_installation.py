"""Finds the command and the library that came with this module, and runs the command."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
from pathlib import Path


class Error(RuntimeError):
    """kprobe could not record or explain a block."""


@functools.cache
def command() -> Path:
    """pip puts it in bin/ of the environment whose lib/ holds this module."""
    places = [str(folder / "bin") for folder in list(Path(__file__).parents)[1:5]]
    found = shutil.which("kprobe", path=os.pathsep.join([*places, *os.get_exec_path()]))
    if not found:
        raise Error("the kprobe command is missing; install kprobe again")
    return Path(found).resolve()


def library() -> Path:
    """Its places are those of a wheel, of other installations, and of a build."""
    for folder in ("lib/kprobe", "lib", "preload"):
        path = command().parent.parent / folder / "libkprobe.so"
        if path.exists():
            return path
    raise Error(f"there is no libkprobe.so beside {command()}; install kprobe again")


def run(*arguments: object, allowed: tuple[int, ...] = (0,)) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [command(), *map(str, arguments)],
        env={name: value for name, value in os.environ.items() if name != "LD_PRELOAD"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode not in allowed:
        raise Error(done.stderr.strip().removeprefix("kprobe: ") or done.stdout.strip())
    return done
