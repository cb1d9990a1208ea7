analyzer_sources += files('native.c', 'order.c')
