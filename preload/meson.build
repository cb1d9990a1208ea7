if host_machine.cpu_family() != 'x86_64'
  error('libkprobe.so supports x86-64 only')
endif

call_table = files('calls.c')
libkprobe = shared_library(
  'kprobe',
  call_table,
  cupti_sources,
  opencl_sources,
  'deepbind.c',
  'describe.c',
  'dlsym_x86_64.S',
  'driver.c',
  'driver_queries.c',
  'handles.c',
  'job.c',
  'journal.c',
  'level.c',
  'lookup.c',
  'message.c',
  'modules.c',
  'native_stack.c',
  'nvtx.c',
  'output.c',
  'python_layout.c',
  'python_stack.c',
  'recorder.c',
  'session.c',
  'settings.c',
  'spool.c',
  'thread.c',
  'trace_file.c',
  'windows.c',
  'worker.c',
  'wrappers.c',
  'zstd_hooks.c',
  dependencies: [trace, cuda_headers, threads, dl],
  gnu_symbol_visibility: 'hidden',
  c_args: ['-fno-plt'],
  # Whatever the program brings, this library's own references stay inside it.
  link_args: [
    '-static-libgcc',
    '-Wl,--exclude-libs,ALL',
    '-Wl,-Bsymbolic',
    '-Wl,-z,now,-z,nodelete',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  ],
  link_depends: 'exports.map',
  install: true,
  install_dir: library_directory,
)
meson.add_install_script('refresh-loader-cache', get_option('libdir'))
