find_package(GTest REQUIRED)
include(GoogleTest)

# Tests are compiled far more often than they are slow to run.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")

add_library(test_pch OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
target_precompile_headers(test_pch PRIVATE
    <algorithm> <chrono> <filesystem> <functional> <map> <mutex> <random> <ranges> <span> <thread> <unordered_map>
    <fmt/format.h> <gmock/gmock.h> <gtest/gtest.h>)
target_link_libraries(test_pch PRIVATE GTest::gmock fmt::fmt)

# streamscope_tests(NAME FOLDER [PCH target] LIBRARIES libraries...)
# One program, bin/NAME, from every C++ file under FOLDER.
function(streamscope_tests name folder)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "PCH" "LIBRARIES")
    if(NOT arg_PCH)
        set(arg_PCH test_pch)
    endif()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE streamscope_support ${arg_LIBRARIES})
    target_precompile_headers(${name} REUSE_FROM ${arg_PCH})
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                         PROPERTIES TIMEOUT 180)
endfunction()

add_subdirectory(support)
add_subdirectory(stand_ins)
add_subdirectory(fuzz)

streamscope_tests(test-base engine/base LIBRARIES streamscope_base GTest::gmock_main)
streamscope_tests(test-trace engine/trace LIBRARIES GTest::gmock_main)
streamscope_tests(test-formats engine/formats LIBRARIES streamscope_formats GTest::gmock_main zstd)
streamscope_tests(test-workload engine/workload LIBRARIES streamscope_workload GTest::gmock_main)
streamscope_tests(test-model engine/model LIBRARIES streamscope_model GTest::gmock_main)
streamscope_tests(test-analysis engine/analysis LIBRARIES streamscope_analysis GTest::gmock_main)
streamscope_tests(test-capture engine/capture LIBRARIES streamscope_capture GTest::gmock_main)
foreach(name accuracy explain)
    add_executable(bench-${name} benchmarks/${name}/${name}_benchmark.cpp)
    target_link_libraries(bench-${name} PRIVATE streamscope_analysis streamscope_capture GTest::gmock)
    target_precompile_headers(bench-${name} REUSE_FROM test_pch)
endforeach()
streamscope_tests(test-layering layering LIBRARIES GTest::gmock_main)
if(STREAMSCOPE_APP)
    add_subdirectory(app)
    add_test(NAME Installation.WorksWhereverItIsMoved COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/packaging/installed" "${PROJECT_BINARY_DIR}")
endif()
if(STREAMSCOPE_HAVE_CUDA)
    add_subdirectory(gpu)
endif()
