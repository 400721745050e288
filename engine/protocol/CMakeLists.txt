streamscope_module(protocol PUBLIC streamscope_formats streamscope_workload PRIVATE PkgConfig::GLIB)
streamscope_compile_apart("${CMAKE_CURRENT_SOURCE_DIR}")
