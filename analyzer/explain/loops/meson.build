analyzer_sources += files(
  'anchors.c',
  'loop.c',
  'sample.c',
  'step_counts.c',
  'tokens.c',
  'warm_up.c',
  'window.c',
)
