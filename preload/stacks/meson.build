preload_sources += files(
  'native_stack.c',
  'origin.c',
  'runtime.c',
)
subdir('python')
