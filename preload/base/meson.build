preload_sources += files(
  'forks.c',
  'last_thread.c',
  'libc.c',
  'local.c',
  'message.c',
  'own_files.c',
  'settings.c',
  'symbols.c',
  'worker.c',
)
