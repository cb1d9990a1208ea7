analyzer_sources += files('interruptions.c', 'lines.c', 'paces.c', 'scalars.c')
