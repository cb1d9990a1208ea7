preload_sources += files(
  'imports.c',
  'modules.c',
  'origin.c',
  'runtime.c',
  'sources.c',
)
subdir('julia')
subdir('native')
subdir('python')
subdir('sampler')
