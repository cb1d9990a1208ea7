# tools/fuzz compiles everything with this flag. Other builds only replay inputs.
fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')
foreach name : ['kpt', 'nsight', 'pytorch']
  executable(
    'fuzz-' + name,
    ['fuzz_' + name + '.c', 'harness.c'] + (fuzzing ? [] : ['replay.c']),
    link_args: fuzzing ? ['-fsanitize=fuzzer'] : [],
    dependencies: analyzer,
  )
endforeach
