analyzer_sources += files(
  'comparison_text.c',
  'format.c',
  'league_phrases.c',
  'league_text.c',
  'phrases.c',
  'sweep_phrases.c',
  'sweep_text.c',
)
