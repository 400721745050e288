# Sets STREAMSCOPE_HAVE_CUDA. Without the toolkit everything but the worker still builds.
set(STREAMSCOPE_HAVE_CUDA OFF)
if(NOT STREAMSCOPE_CUDA)
    return()
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    find_program(STREAMSCOPE_NVCC nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
    if(NOT STREAMSCOPE_NVCC)
        message(WARNING "nvcc was not found, so streamscope-engine is left out and nothing runs on a GPU. "
                        "Install the CUDA Toolkit (https://developer.nvidia.com/cuda-downloads) and build again.")
        return()
    endif()
    set(CMAKE_CUDA_COMPILER "${STREAMSCOPE_NVCC}" CACHE FILEPATH "The CUDA compiler")
endif()

# A Thrust file takes three times as long for every architecture as for one.
if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "90" CACHE STRING "GPU architectures to compile for")
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.8)
    message(WARNING "CUDA ${CMAKE_CUDA_COMPILER_VERSION} is too old, so streamscope-engine is left out. "
                    "Install CUDA 12.8 or later (https://developer.nvidia.com/cuda-downloads).")
    return()
endif()

# CMake 3.25 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)

find_package(CUDAToolkit REQUIRED)
find_path(STREAMSCOPE_CUPTI_INCLUDE cupti.h REQUIRED
          HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include")
# conda keeps it beside nvcc, outside the folder that CMake takes for the toolkit's.
cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH nvcc_folder)
find_program(STREAMSCOPE_BIN2C bin2c REQUIRED HINTS "${CUDAToolkit_BIN_DIR}" "${nvcc_folder}")
set(STREAMSCOPE_HAVE_CUDA ON)
