analyzer_sources += files(
  'document.c',
  'page.c',
  'sheet.c',
)
subdir('export')
subdir('json')
subdir('media')
subdir('results')
