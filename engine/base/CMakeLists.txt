find_path(RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)
# Static, since the recorder lands in other people's programs. Debian's CMake package names a missing file.
find_library(EDLIB NAMES libedlib.a libedlib_static.a REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0)

streamscope_module(base PUBLIC fmt::fmt Threads::Threads PRIVATE "${EDLIB}" PkgConfig::GLIB)
target_include_directories(streamscope_base SYSTEM PRIVATE "${RAPIDJSON_INCLUDE}")
set_source_files_properties(installation.cpp PROPERTIES
    COMPILE_DEFINITIONS STREAMSCOPE_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
streamscope_compile_apart("${CMAKE_CURRENT_SOURCE_DIR}")
