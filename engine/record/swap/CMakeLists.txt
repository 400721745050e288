# It is preloaded into every process of a program, shells too. So it needs no library but C's, and brings no copy of
# one that the program may have a newer version of.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(streamscope_swap MODULE ${sources})
target_include_directories(streamscope_swap PRIVATE ../..)
target_include_directories(streamscope_swap SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(streamscope_swap PRIVATE -fno-sanitize=all -ftls-model=initial-exec)
target_link_options(streamscope_swap PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-z,defs LINKER:-z,now LINKER:--as-needed
    LINKER:--gc-sections -fno-sanitize=all -static-libstdc++ -static-libgcc)
target_link_libraries(streamscope_swap PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(streamscope_swap PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
add_dependencies(streamscope-record streamscope_swap)
