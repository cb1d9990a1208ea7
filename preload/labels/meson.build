preload_sources += files(
  'nvtx.c',
  'taichi.c',
)
