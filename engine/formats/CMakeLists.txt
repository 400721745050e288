find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

streamscope_module(formats PUBLIC streamscope_steps PRIVATE SQLite::SQLite3 ZLIB::ZLIB PkgConfig::ZSTD)
target_include_directories(streamscope_formats SYSTEM PRIVATE "${RAPIDJSON_INCLUDE}")
streamscope_uses_rapidjson(json_writer.cpp)
streamscope_compile_apart(native)
