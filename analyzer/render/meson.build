analyzer_sources += files(
  'document.c',
  'job_phrases.c',
  'layout.c',
  'phrases.c',
  'sheet.c',
  'text.c',
  'text_answer.c',
  'text_job.c',
  'totals_phrases.c',
)
subdir('compare')
subdir('export')
subdir('json')
subdir('media')
subdir('results')
