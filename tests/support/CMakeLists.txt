streamscope_module(support PCH test_pch PUBLIC streamscope_trace GTest::gmock PRIVATE streamscope_workload sqlite3 z)
set_source_files_properties(files.cpp PROPERTIES
    COMPILE_DEFINITIONS STREAMSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SKIP_PRECOMPILE_HEADERS ON)
streamscope_uses_rapidjson(import_samples.cpp)
