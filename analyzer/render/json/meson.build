analyzer_sources += files(
  'job.c',
  'report.c',
  'results.c',
  'writer.c',
)
