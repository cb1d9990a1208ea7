# It takes OpenCL's headers, and never links to a loader.
preload_sources += files(
  'backend.c',
  'buffers.c',
  'describe.c',
  'device_clock.c',
  'disguise.c',
  'intercept.c',
  'loader.c',
  'queues.c',
  'timing.c',
  'wrappers.c',
)
subdir('twin')
if not cc.has_header('CL/cl.h', args: '-DCL_TARGET_OPENCL_VERSION=300')
  error('CL/cl.h is missing: run tools/setup, or install opencl-c-headers')
endif
