analyzer_sources += files('sites.c', 'source.c', 'timeline.c')
