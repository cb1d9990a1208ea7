analyzer_sources += files(
  'csv.c',
  'markdown.c',
)
subdir('html')
