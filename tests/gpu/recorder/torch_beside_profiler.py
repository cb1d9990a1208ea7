"""Prints how many of 50 kernels torch.profiler saw, twice. The argument says when it starts."""

import ctypes
import sys

import torch

when = sys.argv[1]
if when == "first":  # PyTorch may start the driver all the same
    with torch.profiler.profile():
        pass
values = torch.ones(8, device="cuda")
if when == "pinned":  # a second context keeps CUPTI from being detached
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
earlier = 12_000 if when == "between-windows" else 1000
for _ in range(earlier):
    values += 1
for _ in range(2):
    torch.cuda.synchronize()
    with torch.profiler.profile() as profiler:
        for _ in range(50):
            values += 1
        torch.cuda.synchronize()
    on_device = [event for event in profiler.events() if event.device_type.name == "CUDA"]
    print(sum(0.3 < event.device_time < 1000 for event in on_device if "add" in event.name))
for _ in range(12_000):
    values += 1
assert values[0].item() == 12_101 + earlier
