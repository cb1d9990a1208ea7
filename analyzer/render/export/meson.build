analyzer_sources += files(
  'chrome.c',
  'critical_path.c',
  'perfetto.c',
  'slices.c',
  'sql.c',
  'terms.c',
)
