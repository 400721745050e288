find_package(Qt6 REQUIRED COMPONENTS Test)

add_library(app_test_qt INTERFACE)
# Without Qt6::Test's definitions: they name the folder, so no precompiled header could be shared.
target_link_libraries(app_test_qt INTERFACE app_qt GTest::gmock $<LINK_ONLY:Qt6::Test>)
target_include_directories(app_test_qt SYSTEM INTERFACE $<TARGET_PROPERTY:Qt6::Test,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(app_test_pch OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
target_link_libraries(app_test_pch PRIVATE app_test_qt)
target_precompile_headers(app_test_pch PRIVATE
    <algorithm> <filesystem> <functional> <map> <random> <ranges> <set> <span> <thread> <fmt/format.h>
    <gmock/gmock.h> <gtest/gtest.h> <QApplication> <QTest> <QWidget>)

add_subdirectory(app_support)

foreach(folder document timeline export window)
    streamscope_tests(test-${folder} ${folder} PCH app_test_pch LIBRARIES streamscope_app_support)
endforeach()

add_dependencies(test-window replay-worker streamscope-record)

streamscope_tests(test-gpu-window ../gpu/window PCH app_test_pch LIBRARIES streamscope_app_support)

foreach(name live soak draw)
    add_executable(bench-${name} ../benchmarks/${name}/${name}_benchmark.cpp)
    target_link_libraries(bench-${name} PRIVATE streamscope_app_support)
    target_precompile_headers(bench-${name} REUSE_FROM app_test_pch)
endforeach()

streamscope_tests(test-cli cli LIBRARIES streamscope_protocol GTest::gmock_main)
add_dependencies(test-cli streamscope replay-worker streamscope-record fake-launcher)
if(TARGET fake-program)
    add_dependencies(test-window fake-program fake-launcher looping-program streamscope_swap)
    add_dependencies(test-cli fake-program looping-program streamscope_swap)
    add_dependencies(test-gpu-window streamscope-sample streamscope-record streamscope_swap)
endif()
add_dependencies(bench-soak replay-worker)
