analyzer_sources += files('flow.c', 'sites.c', 'source.c', 'timeline.c')
