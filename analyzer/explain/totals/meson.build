analyzer_sources += files(
  'histograms.c',
  'idle_starts.c',
  'kernels.c',
  'totals.c',
)
