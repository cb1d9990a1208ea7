preload_sources += files('julia.c')
