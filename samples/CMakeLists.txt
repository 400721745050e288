add_executable(streamscope-sample thrust_loop.cu)
# So that findings name its lines, in the place where the package puts them.
target_compile_options(streamscope-sample PRIVATE
    "-Xcompiler=-g1,-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=/usr/share/doc/streamscope")
# As a file, since packing strips a target.
install(PROGRAMS $<TARGET_FILE:streamscope-sample> DESTINATION bin)
install(FILES thrust_loop.cu DESTINATION share/doc/streamscope/samples)
