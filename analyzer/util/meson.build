analyzer_sources += files(
  'files.c',
  'map.c',
  'memory.c',
  'names.c',
  'spread.c',
  'text.c',
)
