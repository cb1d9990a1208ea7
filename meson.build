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

# Vulkan's loader finds the library through this file beside it.
layer_manifest = 'libkprobe-vulkan.json'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DKP_VERSION="@0@"'.format(meson.project_version()),
  '-DKP_LAYER_MANIFEST="@0@"'.format(layer_manifest),
  # Members left out of an initializer are meant to be zero.
  '-Wno-missing-field-initializers',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wformat=2',
  language: 'c',
)
root = include_directories('.')

toolkit_include = get_option('toolkit_include')
if get_option('wheel')
  # pip has put NVIDIA's wheels in the build's environment, unless it was told not to isolate it.
  folders = run_command(
    import('python').find_installation(), '-c', 'import nvidia; print(*nvidia.__path__, sep="\\n")',
    check: false,
  )
  foreach folder : folders.stdout().split('\n')
    if fs.exists(folder / 'cu13/include/crt')
      toolkit_include = folder / 'cu13/include'
    endif
  endforeach
endif
cuda_arguments = ['-isystem' + toolkit_include, '-isystem' + toolkit_include / '../extras/CUPTI/include']
foreach header : ['cuda.h', 'cupti_activity.h', 'nvtx3/nvToolsExt.h']
  if not cc.has_header(header, args: cuda_arguments)
    error(header + ' is missing: run tools/setup, or set -Dtoolkit_include=DIRECTORY')
  endif
endforeach
cuda_headers = declare_dependency(compile_args: cuda_arguments)

# Every library that the build needs, so that the first one missing brings the whole list.
remedy = '''On Debian or Ubuntu, install what kprobe's build needs with
  apt-get install pkg-config libzstd-dev libelf-dev libdw-dev libiberty-dev libyajl-dev libsqlite3-dev libarchive-dev zlib1g-dev opencl-c-headers libvulkan-dev libgl-dev'''
foreach name : ['libzstd', 'libelf', 'libdw', 'yajl', 'sqlite3', 'libarchive', 'zlib']
  assert(dependency(name, required: false, method: 'pkg-config').found(), name + ' is missing. ' + remedy)
endforeach
foreach header : ['libiberty/demangle.h', 'CL/cl.h', 'vulkan/vk_layer.h', 'GL/glcorearb.h']
  assert(cc.has_header(header), header + ' is missing. ' + remedy)
endforeach

threads = dependency('threads')
dl = dependency('dl')
zstd = dependency('libzstd', static: true)

# meson-python installs what is under datadir at the root of the Python environment, and has no
# place for libexecdir.
wheel_root = get_option('wheel') ? get_option('datadir') : ''
library_directory = wheel_root / get_option('libdir')
kernels_directory = wheel_root / get_option('libexecdir') / 'kprobe'

# What turns a file's text into a C string, in this order. Question marks could form trigraphs.
string_escapes = [['\\', '\\\\'], ['"', '\\"'], ['\n', '\\n'], ['?', '\\?']]

subdir('trace')
subdir('cupti')
subdir('preload')
subdir('kernels')
subdir('analyzer')
if get_option('wheel')
  subdir('python')
endif

if get_option('licenses') != ''
  install_subdir(
    get_option('licenses'),
    strip_directory: true,
    install_dir: wheel_root / get_option('datadir') / 'doc/kprobe/licenses',
  )
endif

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif
