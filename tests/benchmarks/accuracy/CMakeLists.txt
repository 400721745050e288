file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bench-accuracy ${sources})
target_link_libraries(bench-accuracy PRIVATE streamscope_analysis streamscope_capture)
