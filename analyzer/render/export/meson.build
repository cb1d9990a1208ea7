analyzer_sources += files(
  '../../explain/step_counts.c',
  'chrome.c',
  'critical_path.c',
  'perfetto.c',
  'slices.c',
  'sql.c',
  'terms.c',
)
