command_sources += files(
  'checkup.c',
  'cuda.c',
  'opencl.c',
  'perf.c',
  'recording.c',
  'shaders.c',
  'surroundings.c',
)
