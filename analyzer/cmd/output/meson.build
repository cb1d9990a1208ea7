command_sources += files(
  'output.c',
  'progress.c',
)
