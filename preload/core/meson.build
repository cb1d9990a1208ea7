preload_sources += files(
  'blocks.c',
  'commit.c',
  'ending.c',
  'gate.c',
  'level.c',
  'pattern.c',
  'recorder.c',
  'session.c',
  'signals.c',
  'thread.c',
  'windows.c',
)
