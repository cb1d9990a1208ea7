command_sources += files(
  'child.c',
  'install.c',
  'process.c',
)

places_from_bin = configuration_data()
foreach name, place : {'LIBRARY': get_option('libdir'), 'KERNELS': get_option('libexecdir') / 'kprobe'}
  relative = run_command(
    'realpath', '-ms', '--relative-to', get_option('prefix') / get_option('bindir'),
    get_option('prefix') / place,
    check: true,
  )
  places_from_bin.set_quoted('KP_@0@_FROM_BIN'.format(name), relative.stdout().strip())
endforeach
configure_file(output: 'places.h', configuration: places_from_bin)
