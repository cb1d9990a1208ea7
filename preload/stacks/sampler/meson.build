preload_sources += files(
  'edges.c',
  'look.c',
  'memory.c',
  'roster.c',
  'sampler.c',
  'schedule.c',
  'snapshot.c',
)
