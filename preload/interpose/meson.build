preload_sources += files(
  'deepbind.c',
  'exits.c',
  'libc_hooks.c',
  'lookup.c',
  'unloads.c',
)
