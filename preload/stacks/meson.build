preload_sources += files(
  'native_stack.c',
  'origin.c',
)
subdir('python')
