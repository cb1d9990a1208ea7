preload_sources += files(
  'layout.c',
  'stack.c',
)
