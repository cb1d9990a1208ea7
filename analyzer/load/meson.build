analyzer_sources += files(
  'cut.c',
  'excerpts.c',
  'failure.c',
  'finish.c',
  'kpt.c',
  'kpt_again.c',
  'kpt_records.c',
  'kpt_strings.c',
  'kpt_symbols.c',
  'parts.c',
  'read_ahead.c',
  'survey.c',
  'symbols.c',
)
subdir('constructs')
subdir('import')
subdir('input')
