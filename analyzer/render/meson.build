analyzer_sources += files(
  'document.c',
  'job_phrases.c',
  'page.c',
  'phrases.c',
  'sheet.c',
  'totals_phrases.c',
)
subdir('compare')
subdir('export')
subdir('json')
subdir('media')
subdir('results')
