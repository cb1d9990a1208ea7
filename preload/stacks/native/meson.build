preload_sources += files(
  'asleep.c',
  'awaited.c',
  'frozen.c',
  'perf.c',
  'sample.c',
  'snapshot.c',
  'stack.c',
  'trail.c',
  'unwind.c',
)
