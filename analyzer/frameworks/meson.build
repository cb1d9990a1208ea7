analyzer_sources += files(
  'cuda_jl.c',
  'cupy.c',
  'framework.c',
  'jax.c',
  'numba.c',
  'opencl.c',
  'ownership.c',
  'pyopencl.c',
  'pytorch.c',
  'taichi.c',
  'transformers.c',
  'triton.c',
)
