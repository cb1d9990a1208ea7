opencl_sources = files()
opencl_dependencies = []
