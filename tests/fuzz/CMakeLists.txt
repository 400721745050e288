add_subdirectory(targets)
streamscope_tests(test-fuzz replay LIBRARIES streamscope_fuzz_targets GTest::gmock_main)

# Compiled in every build, so that it is checked. Only Clang can link it.
add_library(fuzz_entry OBJECT entry.cpp)
target_link_libraries(fuzz_entry PUBLIC streamscope_fuzz_targets)
if(STREAMSCOPE_FUZZ)
    add_executable(fuzz)
    target_link_libraries(fuzz PRIVATE fuzz_entry)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
