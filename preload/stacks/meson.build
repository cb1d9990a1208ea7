preload_sources += files(
  'imports.c',
  'modules.c',
  'origin.c',
  'runtime.c',
)
subdir('native')
subdir('python')
subdir('sampler')
