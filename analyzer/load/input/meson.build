analyzer_sources += files(
  'copies.c',
  'inputs.c',
  'kinds.c',
  'unpack.c',
)
