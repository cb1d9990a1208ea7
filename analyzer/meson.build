analyzer_dependencies = [
  trace,
  dependency('libdw'),
  dependency('libelf'),
  dependency('sqlite3'),
  dependency('yajl'),
  dependency('zlib'),
  threads,
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  cc.find_library('m'),
]

analyzer_sources = []
command_sources = []
foreach folder : ['util', 'load', 'explain', 'render', 'calibrate', 'doctor', 'reference', 'cmd']
  subdir(folder)
endforeach

analyzer = declare_dependency(
  link_with: static_library('analyzer', analyzer_sources, dependencies: analyzer_dependencies),
  dependencies: analyzer_dependencies,
)

library_from_bin = run_command(
  'realpath', '-ms', '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

kprobe = executable(
  'kprobe',
  command_sources,
  c_args: '-DKP_LIBRARY_FROM_BIN="@0@"'.format(library_from_bin),
  dependencies: [analyzer, cuda_headers, dl],
  link_args: '-Wl,--disable-new-dtags',
  install_rpath: get_option('bundle_path'),
  install: true,
)
