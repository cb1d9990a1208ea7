preload_sources += files(
  'imports.c',
  'modules.c',
  'origin.c',
  'runtime.c',
  'sources.c',
)
subdir('native')
subdir('python')
subdir('sampler')
