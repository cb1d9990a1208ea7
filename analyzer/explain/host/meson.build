analyzer_sources += files(
  'gaps.c',
  'interruptions.c',
  'lines.c',
  'paces.c',
  'program.c',
  'scalars.c',
  'stacks.c',
)
