program_defaults = {'include_directories': root, 'dependencies': [cuda_headers, threads, dl]}
linked_defaults = program_defaults + {'link_with': standin_driver}

executable('routes', 'routes.c', kwargs: program_defaults)
executable('linked', 'linked.c', kwargs: linked_defaults)
shared_module('plugin', 'linked.c', kwargs: linked_defaults)
shared_module('lookups', 'lookups.c', kwargs: linked_defaults)
shared_module('repeat', 'repeat.c', kwargs: linked_defaults)
shared_module('unknown-python', 'unknown_python.c')
shared_module('sampled', 'sampled.c', kwargs: linked_defaults)
executable('sampled', 'sampled.c', kwargs: linked_defaults)
shared_module('old-kernel', 'old_kernel.c', kwargs: program_defaults)
executable('filtered', 'filtered.c', kwargs: program_defaults)
executable('awaits', 'awaits.c', kwargs: linked_defaults)
executable('crowd', 'crowd.c', kwargs: linked_defaults)
executable('endings', 'endings.c', kwargs: linked_defaults)
executable('forks', 'forks.c', kwargs: linked_defaults)
executable('native-parts', 'native_parts.c', kwargs: linked_defaults)
executable('native-stacks', 'native_stacks.c', kwargs: linked_defaults)
executable('numbered-ranges', 'numbered_ranges.c', kwargs: linked_defaults)
executable('ranges', 'ranges.c', kwargs: linked_defaults)
executable('range-forms', 'range_forms.c', kwargs: linked_defaults)
executable('stress', 'stress.c', kwargs: linked_defaults)
executable(
  'second-profiler', 'second_profiler.c',
  link_with: [standin_driver, standin_cupti],
  link_args: '-Wl,-z,now',
  kwargs: program_defaults,
)
shared_module(
  'second-profiler', 'second_profiler.c',
  link_with: [standin_driver, standin_cupti],
  link_args: '-Wl,-z,now',
  kwargs: program_defaults,
)
shared_module('marks', 'marks.c', kwargs: program_defaults)
executable('threads', 'threads.c', kwargs: linked_defaults)
executable('turns', 'turns.c', kwargs: linked_defaults)
executable('without-perf', 'without_perf.c', include_directories: root)

# The benchmarks build these for themselves. Here they meet the warnings and the linter.
executable('native', '../../tools/overhead/native.c', kwargs: linked_defaults)
executable('soak', '../../tools/overhead/soak.c', kwargs: linked_defaults)
static_library(
  'overhead', '../../tools/overhead/own_memory.c',
  kwargs: program_defaults,
)

foreach name, options : {
  'lines': ['optimization=2', 'debug=true'],
  'lines-unoptimized': ['optimization=0', 'debug=true'],
  'lines-no-debug': ['optimization=0', 'debug=false'],
}
  executable(name, 'lines.c', override_options: options, kwargs: linked_defaults)
endforeach

python = dependency('python3', required: get_option('tests'), include_type: 'system')
if python.found()
  python_headers = python.partial_dependency(compile_args: true)
  # The tests compile this once for each interpreter. It is here for the warnings and the linter.
  shared_module(
    'python-layout', 'python_layout.c',
    include_directories: root,
    dependencies: [dl, python_headers],
  )
  foreach name, flags : {
    'deep-lazy': [[], ['-Wl,-z,lazy']],
    'deep-relro': [[], ['-Wl,-z,relro,-z,now']],
    'deep-no-plt': [['-fno-plt'], ['-Wl,-z,relro,-z,now']],
  }
    shared_module(
      name, 'deep_module.c',
      include_directories: root,
      dependencies: [cuda_headers, dl, python_headers],
      c_args: flags[0],
      link_args: flags[1],
    )
  endforeach
endif
