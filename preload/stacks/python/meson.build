preload_sources += files(
  'names.c',
  'python.c',
  'stack.c',
  'threads.c',
)
