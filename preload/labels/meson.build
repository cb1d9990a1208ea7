preload_sources += files(
  'ggml.c',
  'kokkos.c',
  'nvtx.c',
  'taichi.c',
)
