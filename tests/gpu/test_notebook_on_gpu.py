"""`%%kprobe` in a kernel that has already used the GPU, against one under the preload."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from notebooks import execute, printed, shown
from support import LIBRARY, MODULE, run

pytest.importorskip("nbclient")
ENVIRONMENT = {**MODULE, "PYTHONPATH": f"{MODULE['PYTHONPATH']}:{os.environ.get('PYTHONPATH', '')}"}
KEYS = ["launches", "graph_launches", "kernels", "copies", "syncs", "scalar_reads", "scalar_writes"]
COUNT = f"import json; print(json.dumps([_kprobe.json['counts'][key] for key in {KEYS}]))"

TORCH = """import torch
x = torch.zeros(1024, device="cuda")
w = torch.ones(1024, device="cuda", requires_grad=True)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    x += 1
    x *= 1
def step():
    graph.replay()
    w.grad = None
    (w * x).sum().backward()
    return x[0].item()
x.zero_(); step()"""
TAICHI = """import taichi as ti
ti.init(arch=ti.cuda, offline_cache=False)
x = ti.field(ti.f32, 1024)
@ti.kernel
def add():
    for i in x:
        x[i] += 1
def step():
    add()
    x[1] = 0
    return x[0]
step()"""
CUPY_WITH_A_BUSY_THREAD = """import cupy, threading
x, y = cupy.zeros(1024), cupy.zeros(1024)
def step():
    x.__iadd__(1)
    return float(x[0])
def spin():
    while True:
        y.fill(1); cupy.cuda.Device().synchronize()
step(); threading.Thread(target=spin, daemon=True).start()"""
LOOP = "for _ in range(100):\n    seen = step()\nseen"
CELLS = ["%load_ext kprobe", *["%%kprobe\n" + LOOP, COUNT, LOOP] * 3]


@pytest.mark.parametrize("setup", [TORCH, TAICHI], ids=["torch", "taichi"])
def test_counts_are_those_of_the_preload(tmp_path, setup):
    def counts(name, **env):
        (tmp_path / name).mkdir()
        _, outputs = execute(tmp_path / name, [setup, *CELLS], {**ENVIRONMENT, **env})
        assert shown(outputs[-1], "text/plain") == "601.0"
        assert "loop at cell 6, line 2" in shown(outputs[5], "text/plain")
        return [json.loads(printed(each)) for each in outputs[3::3]]

    with ThreadPoolExecutor() as pool:
        preloaded = pool.submit(counts, "preloaded", LD_PRELOAD=LIBRARY)
        bare = counts("bare")
    assert bare == preloaded.result() == [bare[0]] * 3
    assert bare[0][KEYS.index("scalar_reads")] == 100 and bare[0][KEYS.index("kernels")] >= 300


def test_beside_a_thread_that_keeps_launching(tmp_path):
    _, outputs = execute(tmp_path, [CUPY_WITH_A_BUSY_THREAD, *CELLS], ENVIRONMENT)
    assert shown(outputs[-1], "text/plain") == "601.0"
    for each in outputs[3::3]:
        counts = dict(zip(KEYS, json.loads(printed(each))))
        assert counts["scalar_reads"] == 100
        assert counts["kernels"] == pytest.approx(counts["launches"], abs=5)


def test_block_that_starts_cuda_and_another_profiler_after_it(tmp_path):
    script = """import kprobe, torch
for _ in range(2):
    with kprobe.profile() as run:
        x = torch.ones(8, device="cuda")
        for _ in range(50):
            x += 1
    print(run.json["counts"]["kernels"])
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as other:
    for _ in range(50):
        x += 1
    torch.cuda.synchronize()
print(sum("elementwise" in event.name for event in other.events()))"""
    done = run([sys.executable, "-c", script], ENVIRONMENT, cwd=tmp_path)
    assert done.stdout.split() == ["51", "51", "50"]
