subdir('standin')
subdir('programs')
subdir('opencl')
subdir('unit')
