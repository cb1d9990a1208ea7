command_sources += files('family.c', 'keep.c', 'scout.c', 'twin.c')
