preload_sources += files(
  'last_thread.c',
  'libc.c',
  'message.c',
  'modules.c',
  'settings.c',
  'worker.c',
)
