analyzer_sources += files('sites.c', 'timeline.c')
