analyzer_sources += files(
  'answer.c',
  'comparison.c',
  'job.c',
  'league.c',
  'process.c',
  'process_sheets.c',
  'report.c',
  'results.c',
  'sweep.c',
)
