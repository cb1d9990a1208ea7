analyzer_sources += files(
  'answer.c',
  'comparison.c',
  'job.c',
  'league.c',
  'process.c',
  'process_sheets.c',
  'program.c',
  'program_gap.c',
  'report.c',
  'results.c',
  'sweep.c',
  'views.c',
)
