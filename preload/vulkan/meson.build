# It takes Vulkan's headers, and never links to a loader.
preload_sources += files(
  'environment.c',
  'intercept.c',
  'layer.c',
  'queues.c',
  'recordings.c',
  'resources.c',
  'timing.c',
)
