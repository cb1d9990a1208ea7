# Part of libkprobe.so.
cupti_sources = files('activity.c', 'callbacks.c', 'graphs.c', 'library.c', 'subscriber.c')
