preload_sources += files(
  'backend.c',
  'calls.c',
  'contexts.c',
  'describe.c',
  'driver.c',
  'driver_queries.c',
  'handles.c',
  'intercept.c',
  'launch.c',
  'wrappers.c',
)
subdir('twin')
