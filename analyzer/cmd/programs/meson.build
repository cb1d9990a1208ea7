command_sources += files(
  'child.c',
  'install.c',
  'process.c',
)
