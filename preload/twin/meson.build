preload_sources += files(
  'channel.c',
  'halt.c',
  'ladder.c',
  'memory.c',
  'script.c',
  'steps.c',
  'twin.c',
)
