"""A rod that cools, in PyOpenCL. It runs on any OpenCL device, a CPU included.

python cooling.py slow     finds the hottest of a few sensors on the host, after every step
python cooling.py fixed    keeps that maximum on the device, and reads it once
"""

import sys

import numpy as np
import pyopencl as cl

CELLS, SENSORS, STEPS = 1024, 8, 1000
SOURCE = """
kernel void cool(global float *heat) {
    int i = get_global_id(0);
    heat[i] += 0.001f * (20 + i % 7 - heat[i]);
}

kernel void watch(global const float *heat, global float *peak) {
    for (int i = 0; i < SENSORS; i++)
        *peak = fmax(*peak, heat[i]);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build(f"-DSENSORS={SENSORS}")
cool, watch = program.cool, program.watch
value = np.zeros(1, np.float32)
heat = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.full(CELLS, 90, np.float32))
peak = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)

# A first launch may compile its kernel, so that is done before the loop.
cool(queue, (CELLS,), (128,), heat)
watch(queue, (1,), (1,), heat, peak)
cl.enqueue_copy(queue, value, peak)


def slow() -> float:
    hottest = float(value[0])
    for _ in range(STEPS):
        cool(queue, (CELLS,), (128,), heat)
        for i in range(SENSORS):
            cl.enqueue_copy(queue, value, heat, src_offset=4 * i)
            hottest = max(hottest, float(value[0]))
    return hottest


def fixed() -> float:
    for _ in range(STEPS):
        cool(queue, (CELLS,), (128,), heat)
        watch(queue, (1,), (1,), heat, peak)
    cl.enqueue_copy(queue, value, peak)
    return float(value[0])


print(f"hottest sensor: {fixed() if 'fixed' in sys.argv else slow():.2f}")
