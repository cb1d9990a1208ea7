analyzer_sources += files(
  'busy.c',
  'critical_path.c',
  'delays.c',
  'graph.c',
  'holds.c',
  'ledger.c',
  'native.c',
  'replay.c',
  'streams.c',
  'tail.c',
  'threads.c',
  'verdict.c',
)
