analyzer_sources += files(
  'json.c',
  'json_writer.c',
  'layout.c',
  'phrases.c',
  'text.c',
  'text_answer.c',
)
subdir('compare')
subdir('export')
subdir('html')
subdir('tables')
