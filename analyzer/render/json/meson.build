analyzer_sources += files(
  'job.c',
  'report.c',
  'results.c',
  'views.c',
  'writer.c',
)
