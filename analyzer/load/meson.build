analyzer_sources += files(
  'kpt.c',
  'kpt_symbols.c',
  'ownership.c',
  'symbols.c',
  'timeline.c',
)
subdir('import')
