add_executable(streamscope-sample thrust_loop.cu)
# So that findings name its lines.
target_compile_options(streamscope-sample PRIVATE -Xcompiler=-g1)
install(FILES thrust_loop.cu DESTINATION share/doc/streamscope/samples)
