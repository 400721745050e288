# A folder includes only the folders above it in this list. None uses Qt.
add_subdirectory(base)
add_subdirectory(trace)
add_subdirectory(formats)
add_subdirectory(workload)
add_subdirectory(model)
add_subdirectory(analysis)
add_subdirectory(capture)
