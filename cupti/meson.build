cupti_sources = files(
  'activity.c',
  'attachment.c',
  'blocks.c',
  'callbacks.c',
  'leak.c',
  'library.c',
  'migrations.c',
  'rivals.c',
  'subscriber.c',
)
