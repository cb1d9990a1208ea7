preload_sources += files(
  'look.c',
  'memory.c',
  'roster.c',
  'sampler.c',
  'schedule.c',
)
