analyzer_sources += files('ownership.c', 'sites.c', 'timeline.c')
