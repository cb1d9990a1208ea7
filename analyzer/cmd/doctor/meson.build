command_sources += files(
  'checkup.c',
  'cuda.c',
  'opencl.c',
  'recording.c',
  'surroundings.c',
)
