preload_sources += files(
  'nvtx.c',
)
