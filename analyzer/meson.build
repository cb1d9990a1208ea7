analyzer_dependencies = [
  trace,
  dependency('libdw'),
  dependency('libelf'),
  dependency('yajl'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  cc.find_library('m'),
]

analyzer = declare_dependency(
  link_with: static_library(
    'analyzer',
    'explain/analysis.c',
    'explain/costs.c',
    'explain/kernels.c',
    'explain/scalars.c',
    'explain/sites.c',
    'explain/totals.c',
    'load/kpt.c',
    'load/kpt_symbols.c',
    'load/ownership.c',
    'load/symbols.c',
    'load/timeline.c',
    'render/json.c',
    'render/json_writer.c',
    'render/layout.c',
    'render/text.c',
    'util/map.c',
    'util/memory.c',
    'util/names.c',
    'util/spread.c',
    'util/text.c',
    dependencies: analyzer_dependencies,
  ),
  dependencies: analyzer_dependencies,
)

library_from_bin = run_command(
  'realpath', '-ms', '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

kprobe = executable(
  'kprobe',
  'calibrate/experiments.c',
  'calibrate/race.c',
  'cmd/calibrate.c',
  'cmd/child.c',
  'cmd/command.c',
  'cmd/env.c',
  'cmd/install.c',
  'cmd/main.c',
  'cmd/report.c',
  'cmd/run.c',
  'cmd/traces.c',
  c_args: '-DKP_LIBRARY_FROM_BIN="@0@"'.format(library_from_bin),
  dependencies: [analyzer, cuda_headers, dl],
  link_args: '-Wl,--disable-new-dtags',
  install_rpath: get_option('bundle_path'),
  install: true,
)
