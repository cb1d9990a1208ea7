analyzer_sources += files(
  'table.c',
  'terminal.c',
)
