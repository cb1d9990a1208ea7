analyzer_sources += files('job.c')
