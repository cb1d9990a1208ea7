"""Records eight threads that launch flat out on a GPU, and checks memory and losses.

With --attachments it has CUPTI attached as often as can be, and checks the count in place of the
process's growth. The GPU need not be idle. Exits with 1 if a target is missed.
"""

import argparse
import os
import re
import runpy
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from toolkit import HERE, build, find_kprobe

MIB = 1 << 20
LIMIT_MIB, FLAT_MIB, BRIEF_SECONDS = 64, 8, 5
FEWEST_ATTACHMENTS = 1000
read_trace = runpy.run_path(str(HERE / "../../tests/scenarios/kpt.py"))["read"]


def print_sizes(title: str, sizes: list[float]) -> None:
    print(f"  MiB, {title:8}" + "".join(f"{size:5.0f}" for size in sizes), flush=True)


def soak(
    program: str, seconds: float, variables: dict[str, str]
) -> tuple[bool, int, list[float], list[float]]:
    """Whether nothing was lost, the attachments, and the process's and kprobe's MiB over time."""
    done = subprocess.run(
        [program, str(seconds)], env=os.environ | variables, capture_output=True, text=True
    )
    closing = re.search(r"kprobe: recorded (\d+) launches", done.stderr)
    if done.returncode or not closing:
        sys.exit(f"the program ended with status {done.returncode}: {done.stderr}")
    *samples, totals = (list(map(int, line.split())) for line in done.stdout.splitlines())
    launches, kernels, counted = totals
    (trace,) = Path(variables["KPROBE_OUTPUT"]).iterdir()
    # A report on a hundred million launches would take minutes.
    tables, recorded = read_trace(trace, "switches"), int(closing[1])
    dropped, away = tables.dropped, [switch.detached for switch in tables.switches]
    attachments = 1 + sum(before > after for before, after in zip(away, away[1:]))
    print(f"{variables['KPROBE_MODE']} mode for {seconds:.0f} s, with {attachments} attachments")
    print(textwrap.indent(done.stderr[: closing.start()], "  "), end="")
    print(f"  the device ran {counted:,} of {kernels:,} kernels")
    print(f"  recorded {recorded:,} of {launches:,} launches, {dropped} records dropped")
    process, own = ([size / MIB for size in series] for series in zip(*samples))
    print_sizes("process", process)
    print_sizes("kprobe", own)
    return (recorded, counted, dropped) == (launches, kernels, 0), attachments, process, own


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=300)
    parser.add_argument("--attachments", action="store_true")
    arguments = parser.parse_args()
    runs = [("full", BRIEF_SECONDS), ("auto", arguments.seconds)][arguments.attachments :]
    met = True
    with tempfile.TemporaryDirectory() as name:
        program = build("soak", Path(name))
        variables = {"LD_PRELOAD": f"{find_kprobe()[1]} {build('own_memory', Path(name))}"}
        if arguments.attachments:
            variables["KPROBE_TIMED_PERCENT"] = "90"
        for mode, length in runs:
            variables |= {"KPROBE_MODE": mode, "KPROBE_OUTPUT": f"{name}/{mode}"}
            whole, attachments, process, own = soak(program, length, variables)
            met &= whole and max(own) < LIMIT_MIB
    half = len(own) // 2
    for title, sizes in ("the process", process), ("kprobe", own):
        growth = max(sizes[half:]) - max(sizes[:half])
        print(f"In the second half {title} grew by {growth:.1f} MiB; the limit is {FLAT_MIB}")
        met &= growth <= FLAT_MIB or (arguments.attachments and sizes is process)
    met &= not arguments.attachments or attachments >= FEWEST_ATTACHMENTS
    print("Targets met" if met else "TARGET MISSED")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
