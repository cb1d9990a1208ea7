analyzer_sources += files(
  'api_names.c',
  'builder.c',
  'chrome_json.c',
  'import.c',
  'missing_calls.c',
  'nsight.c',
  'nsight_stacks.c',
  'nsight_tables.c',
  'pytorch.c',
  'repair.c',
  'scopes.c',
  'waits.c',
)
