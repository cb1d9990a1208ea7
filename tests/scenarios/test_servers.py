"""A server's idle time is in no step. These run by the real clock, since samples tell it."""

import json

import pytest
from standin import record_script
from support import check_ledger

SERVICE = """
import json, queue, random, socket, statistics, threading, time
from concurrent.futures import ThreadPoolExecutor
init()
k, data, host, times = kernel("k"), device(64), pageable(64), []
COUNT = 60
def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
def handle(_):
    start = time.perf_counter()
    spin(0.002)
    launch(k)
    spin(0.004)
    call("cuMemcpyDtoH_v2", host, data, 4)
    times.append(time.perf_counter() - start)
def arrive(send):
    chance = random.Random(1)
    for _ in range(COUNT):
        time.sleep(0.015 + chance.expovariate(100))
        send(b"x")
def beside(function, *arguments):
    threading.Thread(target=function, args=arguments).start()
"""
END = """
while len(times) < COUNT:
    time.sleep(0.01)
print(json.dumps([statistics.median(times), sum(times)]))
"""
SERVERS = {
    "queue": """
requests = queue.Queue()
beside(arrive, requests.put)
for _ in range(COUNT):
    handle(requests.get())
""",
    "socket": """
near, far = socket.socketpair()
beside(arrive, far.send)
for _ in range(COUNT):
    handle(near.recv(1))
""",
    "pool": """
with ThreadPoolExecutor(3) as pool:
    arrive(lambda request: pool.submit(handle, request))
""",
    "threads": "arrive(lambda request: beside(handle, request))",
}
STALLED = {
    "loader": """
batches = queue.Queue(1)
def make():
    import hashlib
    for _ in range(COUNT):
        end = time.perf_counter() + 0.03
        while time.perf_counter() < end:
            hashlib.sha256(bytes(1 << 20))
        batches.put(0)
beside(make)
for _ in range(COUNT):
    handle(batches.get())
""",
    "sleep": """
for _ in range(COUNT):
    time.sleep(0.02)
    handle(0)
""",
}


def serve(directory, text):
    recording = record_script(directory, SERVICE + text + END, virtual=False)
    median, total = json.loads(recording.stdout)
    return recording.report(), median * 1e9, total * 1e9


@pytest.mark.stopwatch
@pytest.mark.parametrize("kind", SERVERS)
def test_a_request_takes_its_service_time(tmp_path, kind):
    """With its wait it would take four times as long."""
    process, median, total = serve(tmp_path, SERVERS[kind])
    loop = process["loop"]
    assert loop["steps"] == 60
    assert 0.7 * median < loop["step_ns"] < 1.6 * median
    assert loop["idle_ns"] > total and loop["step_ns"] <= loop["p95_ns"] <= loop["p99_ns"]
    assert not [
        each for each in process["findings"] if each["state"] == "blocked" and each["speedup"] > 1.5
    ]
    check_ledger(process)


@pytest.mark.parametrize("kind", STALLED)
def test_waiting_for_the_programs_own_work_is_no_idle_time(tmp_path, kind):
    process, _, _ = serve(tmp_path, STALLED[kind])
    assert process["loop"]["idle_ns"] == 0 and process["loop"]["step_ns"] > 20e6
    assert process["findings"][0]["rule"] == "host-stall"
