preload_sources += files(
  'modules.c',
  'native_stack.c',
  'origin.c',
  'runtime.c',
)
subdir('python')
