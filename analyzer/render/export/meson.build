analyzer_sources += files(
  'chrome.c',
  'perfetto.c',
  'slices.c',
  'sql.c',
  'stacks.c',
  'terms.c',
)
