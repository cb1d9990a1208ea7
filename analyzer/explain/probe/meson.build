analyzer_sources += files(
  'costs.c',
  'fit.c',
  'probe.c',
  'stamps.c',
)
