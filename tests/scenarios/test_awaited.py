"""What a blocked thread's samples say that it waits for. These tests use the real clock."""

from collections import Counter

import interpreters
import kpt
import pytest
from standin import PROGRAMS, record, record_script

KINDS = ["unknown", "time", "input", "lock", "other"]


def check_waits(recording):
    """The program prints KIND:NAME, the start and the end of each of its main thread's waits."""
    trace = recording.records()
    main = int(kpt.properties(trace)["pid"])
    blocked = [each for each in trace.samples if each.state == kpt.BLOCKED and each.thread == main]
    found = {}
    for name, start, end in map(str.split, recording.stdout.splitlines()):
        counts = Counter(each.awaited for each in blocked if int(start) < each.start < int(end))
        if counts:  # on a busy machine the sampler can miss one
            found[name] = KINDS[counts.most_common(1)[0][0]]
    assert found == {name: name.split(":")[0] for name in found}
    assert set(found.values()) == set(KINDS[1:])
    assert not any(each.awaited for each in trace.samples if each.state != kpt.BLOCKED)


@pytest.mark.parametrize("launcher", [[], [PROGRAMS / "without-perf"]], ids=["plain", "no-perf"])
def test_c_program(tmp_path, launcher):
    check_waits(record([*launcher, PROGRAMS / "awaits"], tmp_path, virtual=False))


@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_python_program(tmp_path, version):
    body = """
        import os, socket, subprocess, threading, time
        init()
        def wait(name, how):
            start = time.monotonic_ns()
            how()
            print(name, start, time.monotonic_ns())
        near, far = socket.socketpair()
        wait("time:sleep", lambda: time.sleep(0.2))
        wait("lock:event", lambda: threading.Event().wait(0.2))
        wait("other:child", lambda: os.system("sleep 0.2"))
        wait("input:pipe", lambda: subprocess.check_output(["sleep", "0.2"]))
        threading.Timer(0.2, far.close).start()
        wait("input:socket", lambda: near.recv(1))
    """
    python = interpreters.find(version) or pytest.skip(f"needs Python {version}")
    check_waits(record_script(tmp_path, body, python, virtual=False))
