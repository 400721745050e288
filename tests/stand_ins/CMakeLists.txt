# What takes the place of a GPU in the tests.
add_executable(replay-worker replay_worker.cpp)
target_link_libraries(replay-worker PRIVATE streamscope_capture)
target_precompile_headers(replay-worker REUSE_FROM test_pch)
target_link_libraries(replay-worker PRIVATE GTest::gmock)

if(STREAMSCOPE_HAVE_CUDA)
    add_library(cupti-fake SHARED fake_cupti.cpp)
    target_include_directories(cupti-fake SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} "${STREAMSCOPE_CUPTI_INCLUDE}")
    set_target_properties(cupti-fake PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
    add_executable(fake-program fake_program.cpp)
    target_compile_options(fake-program PRIVATE -g)
    target_link_libraries(fake-program PRIVATE cupti-fake ${CMAKE_DL_LIBS})
endif()
