"""More threads than own a ring: memory stays bounded, and each call stays its thread's."""

from collections import Counter

import pytest
from standin import ENVIRONMENT, PROGRAMS, record, record_script
from support import LIBRARY, check_annotated_lines, run

CROWD = PROGRAMS / "crowd"


@pytest.mark.parametrize(
    ("threads", "launches", "depth"),
    [(300, 2000, 0), (2000, 100, 0), (12, 20_000, 12)],
    ids=["hundreds", "thousands", "many-stacks"],
)
def test_memory_stays_under_64_mib_and_nothing_is_dropped(tmp_path, threads, launches, depth):
    command = [CROWD, threads, launches, depth]
    # The stand-in for CUPTI would add a list of its own, which only a flush empties.
    recording = record(command, tmp_path, "host", virtual=False)
    process = recording.report()
    assert (process["counts"]["launches"], process["dropped"]) == (threads * launches, 0)
    if b"libasan" not in LIBRARY.read_bytes():
        assert int(recording.stdout) - int(run(command, ENVIRONMENT).stdout) < 64 << 10


def test_calls_keep_their_threads_streams_and_stacks(tmp_path):
    calls = record([CROWD, 40, 48, 2], tmp_path, virtual=False).records().calls
    launches = [call for call in calls if "Launch" in call.name]
    assert all(call.stream.thread == call.thread for call in launches)
    counts = Counter((call.thread, call.native_stack) for call in launches)
    assert list(counts.values()) == [12] * 40 * 4


def test_python_threads_keep_their_lines(tmp_path):
    body = """
        import threading
        init()
        k, barrier = kernel("k"), threading.Barrier(30)
        def work(number):
            for _ in range(50):
                barrier.wait()
                if number % 3:
                    launch(k)  # launches=1000
                else:
                    launch(k)  # launches=500
        for number in range(30):
            threading.Thread(target=work, args=[number]).start()
    """
    recording = record_script(tmp_path, body, virtual=False)
    check_annotated_lines(recording.report(), tmp_path / "script.py")
