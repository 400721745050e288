# Pattern::at() is constexpr so that kernels can call it.
set(nvcc_options --expt-relaxed-constexpr)
if(STREAMSCOPE_WERROR)
    list(APPEND nvcc_options -Werror=all-warnings)
endif()

# The `first_use` kernel is a fat binary of its own, embedded as an array, so that each pass can load it afresh.
set(gencodes "")
foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
    if(NOT architecture MATCHES "^([0-9]+[a-z]?)(-real|-virtual)?$")
        list(APPEND gencodes -arch=${architecture})
        continue()
    endif()
    if(NOT CMAKE_MATCH_2 STREQUAL "-virtual")
        list(APPEND gencodes -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
    endif()
    if(NOT CMAKE_MATCH_2 STREQUAL "-real")
        list(APPEND gencodes -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
    endif()
endforeach()
add_custom_command(
    OUTPUT first_use_image.h
    COMMAND "${CMAKE_CUDA_COMPILER}" -fatbin -std=c++20 ${nvcc_options} ${gencodes} -I "${CMAKE_CURRENT_SOURCE_DIR}/.."
            -o first_use.fatbin "${CMAKE_CURRENT_SOURCE_DIR}/first_use_kernel.cu"
    COMMAND "${STREAMSCOPE_BIN2C}" --const --static --type longlong --name firstUseFatbin first_use.fatbin
            > first_use_image.h
    DEPENDS first_use_kernel.cu spin.cuh kernel_arguments.h
    VERBATIM)

add_library(streamscope_kernels STATIC kernels.cu thrust_steps.cu "${CMAKE_CURRENT_BINARY_DIR}/first_use_image.h")
target_include_directories(streamscope_kernels PRIVATE .. "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(streamscope_kernels PRIVATE ${nvcc_options} -Xcompiler=-fPIC)
# Thrust's own NVTX ranges would only slow its calls here.
target_compile_definitions(streamscope_kernels PRIVATE NVTX_DISABLE)
target_link_libraries(streamscope_kernels PUBLIC CUDA::cudart_static)

streamscope_module(cuda PUBLIC streamscope_cupti streamscope_kernels)
add_executable(streamscope-engine main.cpp)
target_link_libraries(streamscope-engine PRIVATE streamscope_cuda)
target_precompile_headers(streamscope-engine REUSE_FROM engine_pch)
