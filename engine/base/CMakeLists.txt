find_path(RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)

streamscope_module(base PUBLIC fmt::fmt Threads::Threads)
target_include_directories(streamscope_base SYSTEM PRIVATE "${RAPIDJSON_INCLUDE}")
set_source_files_properties(installation.cpp PROPERTIES
    COMPILE_DEFINITIONS STREAMSCOPE_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
