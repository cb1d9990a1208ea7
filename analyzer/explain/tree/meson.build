analyzer_sources += files('code.c', 'labels.c', 'listing.c', 'literals.c', 'outline.c', 'tree.c')
