streamscope_module(injection PUBLIC streamscope_cupti)

add_library(streamscope_inject MODULE main.cpp)
target_link_libraries(streamscope_inject PRIVATE streamscope_injection)
target_precompile_headers(streamscope_inject REUSE_FROM engine_pch)
# It lands in other people's programs: it shows them three symbols, is never unloaded, and does not depend on
# their C++ library, which in a conda environment can be older than ours.
target_link_options(streamscope_inject PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-z,nodelete LINKER:-z,defs
    LINKER:--as-needed -static-libstdc++)
# CMake would define a macro that the shared precompiled header lacks.
set_target_properties(streamscope_inject PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" DEFINE_SYMBOL "")
add_dependencies(streamscope-record streamscope_inject)
