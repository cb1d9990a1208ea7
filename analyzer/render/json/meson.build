analyzer_sources += files(
  'job.c',
  'loops.c',
  'native.c',
  'report.c',
  'results.c',
  'views.c',
  'writer.c',
)
