"""PyOpenCL, through the wheel's own loader. The comments give the counts."""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array

context = cl.create_some_context(interactive=False)
unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
queue = cl.CommandQueue(context, properties=unordered if "unordered" in sys.argv else 0)
tick = cl.Program(context, "kernel void tick(global float *x) { x[0] += 1; }").build().tick
values = cl.array.to_device(queue, np.zeros(64, np.float32))

total = 0
for _ in range(200):
    values.add_event(tick(queue, (1,), (1,), values.data, wait_for=values.events))  # launches=200
    for i in range(4):
        total += values[i].get()  # reads=800 writes=0 launches=0
    values[9:10].set(np.ones(1, np.float32))  # writes=200 reads=0
print(total, queue.properties)
