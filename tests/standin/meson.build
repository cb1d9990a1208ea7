standin_clock = shared_library(
  'virtual-clock', 'clock.c',
  include_directories: root,
  gnu_symbol_visibility: 'hidden',
)

shared_library('bad-disk', 'disk.c', include_directories: root, gnu_symbol_visibility: 'hidden')
shared_library('low-memory', 'memory.c', include_directories: root, gnu_symbol_visibility: 'hidden')

# Like the real driver, it binds to its own functions and not to a preload's.
standin_driver = shared_library(
  'cuda', 'device.c', 'driver.c', 'entries.c', 'queries.c', call_table,
  soversion: '1',
  include_directories: root,
  dependencies: [cuda_headers, threads, dl],
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-Bsymbolic',
)
shared_library(
  'cuda-older',
  objects: standin_driver.extract_all_objects(recursive: false),
  dependencies: [threads, dl],
  link_args: [
    '-Wl,-Bsymbolic,-soname,libcuda.so.1',
    '-Wl,--version-script=' + meson.current_source_dir() / 'older.map',
  ],
  link_depends: 'older.map',
)

standin_cupti = shared_library(
  'cupti', 'activity.c', 'callbacks.c',
  soversion: '13',
  include_directories: root,
  dependencies: [cuda_headers, threads],
  link_with: standin_driver,
  gnu_symbol_visibility: 'hidden',
)
