find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

streamscope_module(collector PUBLIC streamscope_protocol PRIVATE PkgConfig::LIBDW)
add_executable(streamscope-record main.cpp)
target_link_libraries(streamscope-record PRIVATE streamscope_collector)
target_precompile_headers(streamscope-record REUSE_FROM engine_pch)
