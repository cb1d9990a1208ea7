preload_sources += files(
  'sample.c',
  'stack.c',
  'trail.c',
)
