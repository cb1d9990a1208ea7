machine_sources = {
  'x86_64': files('core/call_clock_x86_64.c', 'interpose/dlsym_x86_64.S'),
  'aarch64': files('interpose/dlsym_aarch64.S'),
}
if host_machine.cpu_family() not in machine_sources
  error('libkprobe.so supports x86-64 and aarch64 only')
endif

call_table = files('cuda/calls.c')
preload_sources = machine_sources[host_machine.cpu_family()] + cupti_sources + files('backends.c')
foreach folder : ['base', 'output', 'stacks', 'core', 'interpose', 'twin', 'shaders', 'cuda', 'opencl', 'vulkan', 'opengl', 'labels']
  subdir(folder)
endforeach

configure_file(input: layer_manifest, output: layer_manifest, copy: true, install_dir: library_directory)

old_glibc = []
if not cc.has_header_symbol('sys/mman.h', 'MADV_POPULATE_WRITE', args: '-D_GNU_SOURCE') or not cc.has_function('gettid')
  old_glibc = declare_dependency(compile_args: '-include' + meson.current_source_dir() / 'base/old_glibc.h')
endif

libkprobe = shared_library(
  'kprobe',
  preload_sources,
  dependencies: [trace, cuda_headers, threads, dl, old_glibc],
  gnu_symbol_visibility: 'hidden',
  # Without -mprfchw a prefetch for writing only reads, and the write still waits for the line.
  # Vectors of a call's arguments would wait for the stores that made them.
  c_args: ['-fno-plt', '-fdata-sections', cc.get_supported_arguments('-mprfchw', '-fno-tree-slp-vectorize')],
  # Whatever the program brings, this library's own references stay inside it.
  link_args: [
    '-static-libgcc',
    '-Wl,--exclude-libs,ALL',
    '-Wl,-Bsymbolic',
    '-Wl,--sort-section=alignment', # the small variables that every call reads share a page
    '-Wl,-z,now,-z,nodelete',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  ],
  link_depends: 'exports.map',
  install: true,
  install_dir: library_directory,
)
meson.add_install_script('refresh-loader-cache', get_option('libdir'))
