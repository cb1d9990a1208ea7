preload_sources += files(
  'cells.c',
  'constructs.c',
  'names.c',
  'python.c',
  'stack.c',
  'threads.c',
  'tokens.c',
)
