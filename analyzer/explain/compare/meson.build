analyzer_sources += files(
  'comparison.c',
  'difference.c',
  'fairness.c',
  'interval.c',
  'league.c',
  'program.c',
  'side.c',
  'sweep.c',
)
