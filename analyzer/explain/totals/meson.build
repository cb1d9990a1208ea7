analyzer_sources += files(
  'estimate.c',
  'histograms.c',
  'idle_starts.c',
  'kernels.c',
  'totals.c',
)
