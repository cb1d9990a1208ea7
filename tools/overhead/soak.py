"""Records eight threads that launch flat out on a GPU, and checks memory and losses.

The GPU need not be idle. Exits with 1 if a target is missed.
"""

import argparse
import ctypes
import os
import re
import struct
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from toolkit import build, find_kprobe

MIB = 1 << 20
LIMIT_MIB, FLAT_MIB, BRIEF_SECONDS = 64, 8, 5


def count_drops(trace: Path) -> int:
    """From the chunks' prefixes: a report on a hundred million launches would take minutes."""
    zstd = ctypes.CDLL("libzstd.so.1")
    content, dropped = ctypes.create_string_buffer(64 * MIB), 0
    with trace.open("rb") as file:
        file.seek(struct.unpack("<12xI", file.read(16))[0])
        while frame := file.read(int.from_bytes(file.read(4), "little")):
            sizes = ctypes.c_size_t(len(content)), ctypes.c_size_t(len(frame))
            if zstd.ZSTD_decompress(content, sizes[0], frame, sizes[1]) < 0:
                sys.exit("the trace is damaged")
            dropped += struct.unpack_from("<24xQ", content)[0]
    return dropped


def print_sizes(title: str, sizes: list[float]) -> None:
    print(f"  MiB, {title:8}" + "".join(f"{size:5.0f}" for size in sizes), flush=True)


def soak(
    program: str, seconds: float, variables: dict[str, str]
) -> tuple[bool, list[float], list[float]]:
    """Whether nothing was lost, and the process's and kprobe's MiB over time."""
    done = subprocess.run(
        [program, str(seconds)], env=os.environ | variables, capture_output=True, text=True
    )
    closing = re.search(r"kprobe: recorded (\d+) launches", done.stderr)
    if done.returncode or not closing:
        sys.exit(f"the program ended with status {done.returncode}: {done.stderr}")
    *samples, totals = (list(map(int, line.split())) for line in done.stdout.splitlines())
    launches, kernels, counted = totals
    (trace,) = Path(variables["KPROBE_OUTPUT"]).iterdir()
    dropped, recorded = count_drops(trace), int(closing[1])
    print(f"{variables['KPROBE_MODE']} mode for {seconds:.0f} s")
    print(textwrap.indent(done.stderr[: closing.start()], "  "), end="")
    print(f"  the device ran {counted:,} of {kernels:,} kernels")
    print(f"  recorded {recorded:,} of {launches:,} launches, {dropped} records dropped")
    process, own = ([size / MIB for size in series] for series in zip(*samples))
    print_sizes("process", process)
    print_sizes("kprobe", own)
    return (recorded, counted, dropped) == (launches, kernels, 0), process, own


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=300)
    seconds = parser.parse_args().seconds
    met = True
    with tempfile.TemporaryDirectory() as name:
        program = build("soak", Path(name))
        preload = f"{find_kprobe()[1]} {build('own_memory', Path(name))}"
        floor = {"CUDA_INJECTION64_PATH": build("bare_cupti", Path(name))}
        output = subprocess.check_output([program, str(BRIEF_SECONDS)], env=os.environ | floor)
        print(f"bare CUPTI for {BRIEF_SECONDS} s")
        print_sizes("process", [int(line.split()[0]) / MIB for line in output.splitlines()[:-1]])
        for mode, length in ("full", BRIEF_SECONDS), ("auto", seconds):
            variables = {"LD_PRELOAD": preload, "KPROBE_MODE": mode}
            whole, process, own = soak(
                program, length, variables | {"KPROBE_OUTPUT": f"{name}/{mode}"}
            )
            met &= whole and max(own) < LIMIT_MIB
    half = len(own) // 2
    for title, sizes in ("the process", process), ("kprobe", own):
        growth = max(sizes[half:]) - max(sizes[:half])
        print(f"In the second half {title} grew by {growth:.1f} MiB; the limit is {FLAT_MIB}")
        met &= growth <= FLAT_MIB
    print("Targets met" if met else "TARGET MISSED")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
