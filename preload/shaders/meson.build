# What Vulkan, OpenGL and the hooks of frameworks that use them share.
preload_sources += files(
  'calls.c',
  'clock.c',
  'naming.c',
  'registry.c',
  'spirv.c',
)
