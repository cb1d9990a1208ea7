"""Times a twin's steps on request. docs/references.md gives the protocol."""

import sys
import time
from typing import Callable, Optional

import problem

Action = Optional[Callable[[], object]]


def serve(
    summary: Optional[str],
    wait: Callable[[], object],
    launch: Action = None,
    read: Action = None,
    upload: Action = None,
) -> None:
    """The inputs must be on the device already. `read` returns the result as the host sees it."""
    known = zip("ulrw", (upload, launch, read, wait))
    step = [action if letter in problem.actions else None for letter, action in known]

    def run(count: int) -> tuple[int, int]:
        upload, launch, read, sync = step
        start = time.monotonic_ns()
        # Each has a line of its own, since the result tells the gap by line.
        for _ in range(count):
            if upload:
                upload()
            if launch:
                launch()
            if read:
                read()
            if sync:
                sync()
        if count:
            wait()
        return start, time.monotonic_ns()

    wait()
    # A framework may have left a line of its own unfinished.
    print("\n@set", flush=True)
    if not sys.stdin.readline():
        return
    start, end = run(1)
    print("\n@first", end - start)
    if read and not problem.is_right(read()):
        print("@fail its result differs from the CPU's")
        sys.exit(1)
    print("@device")
    print("@ready", (summary or "").split("\n")[0].rstrip("."), flush=True)
    for request in sys.stdin:
        warm_up, count = map(int, request.split())
        run(warm_up)
        print("@took", *run(count), flush=True)
