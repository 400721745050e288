# What takes the place of a GPU in the tests.
add_executable(replay-worker replay_worker.cpp)
target_link_libraries(replay-worker PRIVATE streamscope_capture)
target_precompile_headers(replay-worker REUSE_FROM test_pch)
target_link_libraries(replay-worker PRIVATE GTest::gmock)
