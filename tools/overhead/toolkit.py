"""Finds kprobe and NVIDIA's tools, and builds the programs in this folder."""

import glob
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def find_kprobe() -> tuple[str, str]:
    """The command and the library: those on PATH, or else the ones in build/."""
    command = shutil.which("kprobe") or str(HERE / "../../build/analyzer/kprobe")
    prefix = Path(command).resolve().parent.parent
    return command, str(next(prefix.glob("*/libkprobe.so")))


def find_nsys() -> str | None:
    bundled = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or next(iter(bundled), None)


def build(name: str, directory: Path) -> str:
    output = str(directory / name)
    command = ["cc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{HERE.parent.parent}", "-o", output]
    command.append(str(HERE / f"{name}.c"))
    command += [f"-I{CUDA}/include", f"-L{CUDA}/lib64", f"-L{CUDA}/lib64/stubs"]
    linking = "-shared" if name == "own_memory" else "-lcuda"
    subprocess.run([*command, "-fPIC", linking], check=True)
    return output
