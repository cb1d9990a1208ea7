analyzer_sources += files('analysis.c', 'explanation.c', 'overview.c')
foreach folder : ['totals', 'loops', 'graph', 'probe', 'host', 'rules', 'job', 'tree', 'compare', 'native']
  subdir(folder)
endforeach
