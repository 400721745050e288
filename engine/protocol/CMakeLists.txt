find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)

streamscope_module(protocol PUBLIC streamscope_formats streamscope_workload PRIVATE PkgConfig::GLIB)
