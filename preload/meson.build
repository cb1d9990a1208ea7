machine_sources = {
  'x86_64': files('call_clock_x86_64.c', 'dlsym_x86_64.S'),
  'aarch64': files('dlsym_aarch64.S'),
}
if host_machine.cpu_family() not in machine_sources
  error('libkprobe.so supports x86-64 and aarch64 only')
endif

call_table = files('calls.c')
libkprobe = shared_library(
  'kprobe',
  call_table,
  cupti_sources,
  machine_sources[host_machine.cpu_family()],
  opencl_sources,
  'commit.c',
  'contexts.c',
  'deepbind.c',
  'describe.c',
  'driver.c',
  'driver_queries.c',
  'ending.c',
  'exits.c',
  'gate.c',
  'handles.c',
  'intercept.c',
  'job.c',
  'journal.c',
  'last_thread.c',
  'launch.c',
  'level.c',
  'libc.c',
  'lookup.c',
  'message.c',
  'modules.c',
  'native_stack.c',
  'nvtx.c',
  'origin.c',
  'output.c',
  'pattern.c',
  'python_layout.c',
  'python_stack.c',
  'recorder.c',
  'session.c',
  'settings.c',
  'signals.c',
  'spool.c',
  'thread.c',
  'trace_file.c',
  'windows.c',
  'worker.c',
  'wrappers.c',
  'zstd_hooks.c',
  dependencies: [trace, cuda_headers, threads, dl],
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
