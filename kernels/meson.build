# A reference or a twin is one file, so these lists are found and not written. After adding one, run
# `meson setup --reconfigure`.
found = {}
foreach kind, search : {
  'sources': ['.', '-name', '*.c', '-not', '-path', './twins/*'],
  'code': ['.', '-name', '*.ptx'],
  'twins': ['twins', '-maxdepth', '1', '-type', 'f'],
}
  paths = run_command(
    'sh', '-c', 'cd "$0" && find "$@" | sort', meson.current_source_dir(), search,
    check: true,
  )
  found += {kind: paths.stdout().split()}
endforeach

# ptx/NAME.ptx becomes the string KP_NAME_PTX.
strings = {}
foreach file : found['code']
  text = fs.read(file)
  foreach escape : string_escapes
    text = text.replace(escape[0], escape[1])
  endforeach
  strings += {'KP_' + fs.name(file).underscorify().to_upper(): '"' + text + '"'}
endforeach
configure_file(output: 'ptx.h', configuration: strings)

executable(
  'kprobe-kernels',
  found['sources'],
  include_directories: root,
  dependencies: [cuda_headers, threads, dl, cc.find_library('m')],
  override_options: ['optimization=3'],
  install: true,
  install_dir: kernels_directory,
)
foreach twin : found['twins']
  fs.copyfile(twin, install: true, install_dir: kernels_directory)
endforeach
