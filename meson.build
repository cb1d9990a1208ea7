project(
  'kprobe', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  # Meson may guess lib64, which Debian's loader does not search under /usr/local.
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DKP_VERSION="@0@"'.format(meson.project_version()),
  '-Wno-missing-field-initializers',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wformat=2',
  language: 'c',
)
root = include_directories('.')

toolkit_include = get_option('toolkit_include')
cuda_arguments = ['-isystem' + toolkit_include, '-isystem' + toolkit_include / '../extras/CUPTI/include']
foreach header : ['cuda.h', 'cupti_activity.h', 'nvtx3/nvToolsExt.h']
  if not cc.has_header(header, args: cuda_arguments)
    error(header + ' is missing: run tools/setup, or set -Dtoolkit_include=DIRECTORY')
  endif
endforeach
cuda_headers = declare_dependency(compile_args: cuda_arguments)

threads = dependency('threads')
dl = dependency('dl')
zstd = dependency('libzstd', static: true)

# meson-python installs what is under datadir at the root of the Python environment, and has no
# place for libexecdir.
wheel_root = get_option('wheel') ? get_option('datadir') : ''
library_directory = wheel_root / get_option('libdir')
kernels_directory = wheel_root / get_option('libexecdir') / 'kprobe'

embedded_files = []

subdir('trace')
subdir('cupti')
subdir('opencl')
subdir('preload')
subdir('kernels')
subdir('analyzer')

# For analyzer/embed.h. Reading a file makes meson run again when it changes, and the new hash then
# makes the compiler do so.
embedded = configuration_data()
embedded.set_quoted('KP_SOURCE_ROOT', meson.project_source_root())
hashes = ''
foreach file : embedded_files
  fs.read(file)
  hashes += fs.hash(file, 'md5')
endforeach
embedded.set_quoted('KP_EMBEDDED_HASHES', hashes)
configure_file(output: 'embedded.h', configuration: embedded)

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif
