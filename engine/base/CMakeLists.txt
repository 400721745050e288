streamscope_module(base PUBLIC fmt::fmt Threads::Threads)
set_source_files_properties(installation.cpp PROPERTIES
    COMPILE_DEFINITIONS STREAMSCOPE_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
