preload_sources += files(
  'python.c',
  'stack.c',
)
