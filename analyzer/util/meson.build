analyzer_sources += files(
  'map.c',
  'memory.c',
  'names.c',
  'spread.c',
  'text.c',
)
