foreach name : ['id_cache', 'interval', 'ledger', 'names', 'spread', 'text', 'tick_clock', 'trace']
  test(name, executable('test-' + name, 'test_' + name + '.c', dependencies: [cmocka, analyzer]))
endforeach
executable('generate-trace', 'generate_trace.c', dependencies: [cmocka, analyzer])
