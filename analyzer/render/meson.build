analyzer_sources += files(
  'job_phrases.c',
  'json.c',
  'json_job.c',
  'json_writer.c',
  'layout.c',
  'phrases.c',
  'text.c',
  'text_job.c',
  'text_answer.c',
  'totals_phrases.c',
)
subdir('compare')
subdir('document')
subdir('export')
subdir('html')
