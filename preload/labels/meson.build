preload_sources += files(
  'ggml.c',
  'nvtx.c',
  'taichi.c',
)
