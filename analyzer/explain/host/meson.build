analyzer_sources += files('interruptions.c', 'paces.c', 'scalars.c')
