analyzer_dependencies = [
  trace,
  dependency('libarchive'),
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
foreach folder : ['util', 'model', 'load', 'frameworks', 'explain', 'render', 'cmd']
  subdir(folder)
endforeach

analyzer = declare_dependency(
  link_with: static_library('analyzer', analyzer_sources, dependencies: analyzer_dependencies),
  dependencies: analyzer_dependencies,
)

kprobe = executable(
  'kprobe',
  command_sources,
  dependencies: [analyzer, cuda_headers, dl],
  install: true,
)

# The command describes itself, so these cannot drift from it.
if meson.can_run_host_binaries()
  share = wheel_root / get_option('datadir')
  foreach name, part : {
    'kprobe.1': [['manual'], wheel_root / get_option('mandir') / 'man1'],
    '_kprobe': [['completion', 'zsh'], share / 'zsh/site-functions'],
    'kprobe.bash': [['completion', 'bash'], share / 'bash-completion/completions'],
  }
    custom_target(
      name,
      output: name,
      command: [kprobe, part[0]],
      capture: true,
      install: true,
      install_dir: part[1],
    )
  endforeach
endif
