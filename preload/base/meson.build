preload_sources += files(
  'last_thread.c',
  'libc.c',
  'local.c',
  'message.c',
  'settings.c',
  'symbols.c',
  'worker.c',
)
