preload_sources += files('capture.c', 'objects.c', 'replay.c')
