preload_sources += files(
  'journal.c',
  'output.c',
  'spool.c',
  'trace_file.c',
  'zstd_hooks.c',
)
