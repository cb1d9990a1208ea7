analyzer_sources += files(
  'comparison.c',
  'difference.c',
  'fairness.c',
  'interval.c',
  'league.c',
  'side.c',
  'sweep.c',
)
