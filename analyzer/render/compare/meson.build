analyzer_sources += files(
  'league_phrases.c',
  'phrases.c',
  'sweep_phrases.c',
)
