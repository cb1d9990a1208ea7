analyzer_sources += files(
  'finish.c',
  'kpt.c',
  'kpt_symbols.c',
  'ownership.c',
  'parts.c',
  'read_ahead.c',
  'survey.c',
  'symbols.c',
  'timeline.c',
)
subdir('import')
