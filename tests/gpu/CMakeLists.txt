# These need a GPU, and are skipped without one.
add_executable(sample-program sample_program.cu)
target_compile_options(sample-program PRIVATE -g)
target_link_libraries(sample-program PRIVATE ${CMAKE_DL_LIBS})

add_executable(bench-recording ../benchmarks/recording/recording_benchmark.cpp)
target_link_libraries(bench-recording PRIVATE streamscope_record_client streamscope_support)
target_precompile_headers(bench-recording REUSE_FROM test_pch)
add_dependencies(bench-recording sample-program streamscope-record)

add_executable(bench-source ../benchmarks/source/source_benchmark.cpp)
target_link_libraries(bench-source PRIVATE streamscope_lab streamscope_support)
target_precompile_headers(bench-source REUSE_FROM test_pch)
add_dependencies(bench-source streamscope-engine)

streamscope_tests(test-gpu lab LIBRARIES streamscope_lab streamscope_record_client GTest::gmock_main)
add_dependencies(test-gpu sample-program streamscope-engine streamscope-record)
