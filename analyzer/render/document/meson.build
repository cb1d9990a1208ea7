analyzer_sources += files(
  'comparison.c',
  'csv.c',
  'document.c',
  'job.c',
  'league.c',
  'markdown.c',
  'process.c',
  'process_sheets.c',
  'report.c',
  'results.c',
  'sheet.c',
  'sweep.c',
)
