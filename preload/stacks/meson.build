preload_sources += files(
  'modules.c',
  'origin.c',
  'runtime.c',
)
subdir('native')
subdir('python')
