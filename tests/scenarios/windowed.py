"""Records scripts in auto mode, and reads the windows from their traces."""

from collections import Counter
from itertools import groupby

import kpt
from standin import PROGRAMS, record_script

FIRST_WINDOW = 10_000
GRAPH = """
    init()
    k, stream = kernel("node"), new_stream()
    def make_graph(nodes):
        call("cuStreamBeginCapture_v2", stream, 0)
        for _ in range(nodes):
            launch(k, stream)
        return end_capture(stream)
"""


def record_auto(directory, body, **options):
    directory.mkdir(exist_ok=True)
    return record_script(directory, body, mode="auto", **options).records()


def stretches(trace):
    """(timed, launches) for each run of launches that all have, or all lack, a device time."""
    timed = {operation.correlation for operation in trace.operations}
    calls = sorted(trace.calls, key=lambda call: call.start)
    runs = groupby(c.correlation in timed for c in calls if c.name == "cuLaunchKernel")
    return [(is_timed, len(list(run))) for is_timed, run in runs]


def windows(trace):
    return [length for timed, length in stretches(trace) if timed]


def openings(trace):
    """The switches that open the windows after the first."""
    pairs = zip(trace.switches, trace.switches[1:])
    return [switch for before, switch in pairs if before.level < kpt.TIMED <= switch.level]


def nodes_of_replays(trace):
    nodes = Counter(operation.correlation for operation in trace.operations)
    return [nodes[call.correlation] for call in trace.calls if call.name == "cuGraphLaunch"]


def repeat(launches, step="launch(k)"):
    return f"init(); k = kernel('k')\nfor i in range({launches}): {step}\nsync()"


def repeat_in_c(launches):
    return f'ctypes.CDLL("{PROGRAMS}/librepeat.so").repeat(c_uint64(k), c_uint64({launches}))'
