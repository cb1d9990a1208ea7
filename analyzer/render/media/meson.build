analyzer_sources += files(
  'csv.c',
  'markdown.c',
  'media.c',
)
subdir('html')
subdir('terminal')
