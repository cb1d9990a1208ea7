analyzer_sources += files(
  'activity.c',
  'gaps.c',
  'interruptions.c',
  'lines.c',
  'neighbours.c',
  'paces.c',
  'program.c',
  'scalars.c',
  'stacks.c',
  'waiters.c',
)
