trace = declare_dependency(
  link_with: static_library(
    'trace', 'bytes.c', 'literals.c', 'reader.c', 'schema.c', 'secrets.c', 'writer.c',
    include_directories: root,
    dependencies: zstd,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: root,
  dependencies: zstd,
)
