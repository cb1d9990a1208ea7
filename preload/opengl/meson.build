# It takes OpenGL's headers, and never links to a library.
preload_sources += files(
  'contexts.c',
  'dispatches.c',
  'intercept.c',
  'timing.c',
  'transfers.c',
  'wrappers.c',
)
