preload_sources += files(
  'constructs.c',
  'names.c',
  'python.c',
  'stack.c',
  'threads.c',
  'tokens.c',
)
