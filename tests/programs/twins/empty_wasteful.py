"""A twin on the stand-in driver that works for 300 µs and reads a scalar after each launch."""

import gpu
from harness import serve

gpu.init()
handle, data, host = gpu.kernel("wasteful"), gpu.device(8), gpu.pageable(8)


def launch():
    gpu.work(300_000)
    gpu.launch(handle)
    gpu.call("cuMemcpyDtoH_v2", host, data, 8)


serve(__doc__, gpu.sync, launch)
