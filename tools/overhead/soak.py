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
from pathlib import Path

from toolkit import build, find_kprobe

MIB = 1 << 20
LIMIT_MIB, FLAT_MIB, BRIEF_SECONDS = 64, 4, 5


def run(program: str, seconds: float, variables: dict[str, str]) -> tuple[list[float], int, str]:
    """Resident MiB over time, the number of launch calls, and standard error."""
    done = subprocess.run(
        [program, str(seconds)], env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"the program failed with status {done.returncode}: {done.stderr}")
    resident, (launches, kernels, counted) = (
        list(map(int, line.split())) for line in done.stdout.splitlines()
    )
    if kernels != counted:
        sys.exit(f"the device ran {counted:,} of {kernels:,} kernels")
    return [size / MIB for size in resident], launches, done.stderr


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=300)
    seconds = parser.parse_args().seconds
    met = True
    with tempfile.TemporaryDirectory() as name:
        program = build("soak", Path(name))
        floor = {"CUDA_INJECTION64_PATH": build("bare_cupti", Path(name))}
        baseline = run(program, BRIEF_SECONDS, floor)[0][-1]
        print(f"Under bare CUPTI the program holds {baseline:.0f} MiB; the rest counts as kprobe's")
        # Timing half of the operations makes for many switches, and for CUPTI's full load.
        for mode, length in ("full", BRIEF_SECONDS), ("auto", seconds):
            variables = {"LD_PRELOAD": find_kprobe()[1], "KPROBE_OUTPUT": f"{name}/{mode}"}
            variables |= {"KPROBE_MODE": mode, "KPROBE_TIMED_PERCENT": "50"}
            resident, launches, errors = run(program, length, variables)
            closing = re.fullmatch(r"kprobe: recorded (\d+) launches.*\n", errors)
            recorded = int(closing[1]) if closing else sys.exit(errors)
            (trace,) = Path(name, mode).iterdir()
            dropped, own = count_drops(trace), [size - baseline for size in resident]
            print(
                f"{mode}, {length:.0f} s: {recorded:,} of {launches:,} launches recorded,", end=""
            )
            print(f" {dropped} records dropped, {trace.stat().st_size / launches:.1f} bytes each")
            print("  MiB: " + " ".join(f"{size:.0f}" for size in own))
            met &= recorded == launches and not dropped and max(own) < LIMIT_MIB
    half = len(own) // 2
    growth = max(own[half:]) - max(own[:half])
    print(f"The second half's peak is {growth:.1f} MiB above the first's; the limit is {FLAT_MIB}")
    met &= growth <= FLAT_MIB
    print("Targets met" if met else "TARGET MISSED")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
