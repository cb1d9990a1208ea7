analyzer_sources += files(
  'charts.c',
  'markup.c',
  'page.c',
  'timeline.c',
)
embedded_files += files(
  'charts.js',
  'page.css',
  'page.js',
  'timeline.js',
)
