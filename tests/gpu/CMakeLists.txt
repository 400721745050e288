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

# It has no path to the stand-in, so it gets the machine's driver unless LD_LIBRARY_PATH names that.
add_executable(swap-hazards swap/hazards.cpp)
target_link_libraries(swap-hazards PRIVATE fake-driver)
set_target_properties(swap-hazards PROPERTIES SKIP_BUILD_RPATH ON)
add_executable(swap-hazards-static swap/runtime_hazards.cpp)
target_link_libraries(swap-hazards-static PRIVATE CUDA::cudart_static)
add_executable(swap-hazards-shared swap/runtime_hazards.cpp)
target_link_libraries(swap-hazards-shared PRIVATE CUDA::cudart)
target_compile_definitions(swap-hazards-shared PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
add_executable(bench-swap ../benchmarks/swap/allocation_benchmark.cpp)
target_link_libraries(bench-swap PRIVATE CUDA::cudart_static)
foreach(target swap-hazards swap-hazards-static swap-hazards-shared bench-swap)
    target_include_directories(${target} PRIVATE ../../engine)
    add_dependencies(${target} streamscope_swap)
endforeach()

add_executable(bench-toggle ../benchmarks/swap/toggle_benchmark.cpp)
target_link_libraries(bench-toggle PRIVATE streamscope_record_client streamscope_support)
target_precompile_headers(bench-toggle REUSE_FROM test_pch)

streamscope_tests(test-gpu lab LIBRARIES streamscope_lab streamscope_record_client GTest::gmock_main)
add_dependencies(test-gpu sample-program streamscope-engine streamscope-record streamscope-sample swap-hazards swap-hazards-static swap-hazards-shared)
