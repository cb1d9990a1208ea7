preload_sources += files('capture.c', 'commands.c', 'holdings.c', 'replay.c')
