# Programs that the scenarios record on a real OpenCL implementation.
opencl = dependency('OpenCL', required: get_option('tests'))
if opencl.found()
  defaults = {'include_directories': root, 'dependencies': [opencl, threads]}
  foreach name : ['commands', 'loop', 'queues', 'steps', 'unchanged']
    executable(name, name + '.c', kwargs: defaults)
  endforeach
  shared_module('plugin', 'loop.c', kwargs: defaults)
  executable('looked-up', 'looked_up.c', include_directories: root, dependencies: dl)
endif

test('device_clock', executable(
  'test-device_clock', 'test_device_clock.c', '../../preload/opencl/device_clock.c',
  include_directories: root,
  dependencies: cmocka,
))
shared_library('tamper', 'tamper.c', dependencies: dl)
