analyzer_sources += files('cells.c', 'flow.c', 'sites.c', 'source.c', 'timeline.c')
