import('python').find_installation(pure: true).install_sources(
  'kprobe/__init__.py',
  'kprobe/_installation.py',
  'kprobe/_notebook.py',
  'kprobe/_recorder.py',
  'kprobe/_run.py',
  'kprobe/py.typed',
  'kprobe/pytest_plugin.py',
  subdir: 'kprobe',
)
