preload_sources += files(
  'stack.c',
  'trail.c',
)
