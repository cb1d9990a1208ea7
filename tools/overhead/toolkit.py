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
    for root in CUDA, CUDA / "extras/CUPTI":
        command += [f"-I{root}/include", f"-L{root}/lib64", f"-L{root}/lib64/stubs"]
    options = {
        "bare_cupti": ["-shared", "-lcupti", f"-Wl,-rpath,{CUDA}/lib64:{CUDA}/extras/CUPTI/lib64"],
        "own_memory": ["-shared"],
    }
    subprocess.run([*command, "-fPIC", *options.get(name, ["-lcuda"])], check=True)
    return output
