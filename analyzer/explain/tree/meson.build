analyzer_sources += files('code.c', 'labels.c', 'listing.c', 'outline.c', 'tree.c')
