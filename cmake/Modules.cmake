# One static library a folder, and one test program a library.

# The engine's precompiled header, built once for every module.
add_library(engine_pch OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
target_precompile_headers(engine_pch PRIVATE
    <algorithm> <array> <atomic> <chrono> <condition_variable> <deque> <filesystem> <functional> <map> <memory> <mutex>
    <optional> <ranges> <span> <string> <thread> <unordered_map> <variant> <vector> <fmt/format.h>)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
target_link_libraries(engine_pch PRIVATE fmt::fmt Threads::Threads)

# streamscope_module(NAME [PCH target] [PUBLIC libraries...] [PRIVATE libraries...])
# Makes the library `streamscope_NAME` from the C++ files of the calling folder, main.cpp excepted.
function(streamscope_module name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "PCH" "PUBLIC;PRIVATE")
    if(NOT arg_PCH)
        set(arg_PCH engine_pch)
    endif()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    add_library(streamscope_${name} STATIC ${sources})
    # Headers go by their path from engine/, app/ or the folder of the tests' helpers.
    string(REGEX REPLACE "(/record)?/[^/]+$" "" root "${CMAKE_CURRENT_SOURCE_DIR}")
    target_include_directories(streamscope_${name} PUBLIC "${root}")
    target_link_libraries(streamscope_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
    target_precompile_headers(streamscope_${name} REUSE_FROM ${arg_PCH})
endfunction()

# Keeps a folder's sources out of a unity build. The recorder takes only some of them, and their neighbours would
# bring their libraries into other people's programs.
function(streamscope_compile_apart folder)
    file(GLOB sources "${folder}/*.cpp")
    set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
