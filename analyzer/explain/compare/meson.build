analyzer_sources += files(
  'amounts.c',
  'comparison.c',
  'difference.c',
  'fairness.c',
  'interval.c',
  'league.c',
  'side.c',
  'sweep.c',
)
