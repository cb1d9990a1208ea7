preload_sources += files(
  'job.c',
  'journal.c',
  'output.c',
  'spool.c',
  'trace_file.c',
  'zstd_hooks.c',
)
