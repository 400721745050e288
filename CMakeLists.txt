cmake_minimum_required(VERSION 3.25)
project(Streamscope VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "See whether your CUDA streams overlap, why they don't, and what a fix would gain")

option(STREAMSCOPE_APP "Build the window and the command line (needs Qt)" ON)
option(STREAMSCOPE_CUDA "Build the CUDA worker when the CUDA Toolkit is installed" ON)
option(STREAMSCOPE_TESTS "Build the tests and benchmarks" ON)
option(STREAMSCOPE_WERROR "Treat compiler warnings as errors" OFF)
set(STREAMSCOPE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Compiler)
include(Modules)
include(CudaToolkit)

add_subdirectory(engine)
add_subdirectory(resources)
if(STREAMSCOPE_APP)
    add_subdirectory(app)
endif()
if(STREAMSCOPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
