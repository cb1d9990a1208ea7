foreach name : ['constructs', 'id_cache', 'interval', 'ledger', 'names', 'spread', 'text', 'tick_clock', 'trace']
  test(name, executable('test-' + name, 'test_' + name + '.c', dependencies: [cmocka, analyzer]))
endforeach
python_evidence = files('test_python_evidence.c', '../../preload/stacks/python/stack.c', '../../preload/stacks/runtime.c')
test('python_evidence', executable('test-python-evidence', python_evidence, dependencies: [cmocka, trace]))
sampling_schedule = files('test_sampling_schedule.c', '../../preload/stacks/sampler/schedule.c')
test('sampling_schedule', executable('test-sampling-schedule', sampling_schedule, dependencies: [cmocka, trace]))
unwind = files('test_unwind.c', '../../preload/stacks/native/unwind.c')
test('unwind', executable('test-unwind', unwind, dependencies: [cmocka, trace]))
recordings = '-DRECORDINGS="@0@"'.format(meson.project_source_root() / 'tests/recordings')
test('parts', executable('test-parts', 'test_parts.c', c_args: recordings, dependencies: [cmocka, analyzer]))
executable('generate-trace', 'generate_trace.c', dependencies: [cmocka, analyzer])
python_scanner = files('../../preload/stacks/python/constructs.c', '../../preload/stacks/python/tokens.c')
executable('print-constructs', 'print_constructs.c', python_scanner, dependencies: analyzer)
