preload_sources += files(
  'deepbind.c',
  'exits.c',
  'lookup.c',
)
