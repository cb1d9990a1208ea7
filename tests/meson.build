subdir('standin')
subdir('programs')
subdir('unit')
