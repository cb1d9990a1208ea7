cupti_sources = files(
  'activity.c',
  'attachment.c',
  'callbacks.c',
  'leak.c',
  'library.c',
  'rivals.c',
  'subscriber.c',
)
