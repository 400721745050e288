# What takes the place of a GPU in the tests.
add_executable(replay-worker replay_worker.cpp)
target_link_libraries(replay-worker PRIVATE streamscope_protocol)
target_precompile_headers(replay-worker REUSE_FROM test_pch)
target_link_libraries(replay-worker PRIVATE GTest::gmock)

add_executable(fake-launcher fake_launcher.cpp)

if(STREAMSCOPE_HAVE_CUDA)
    # fake_cupti(NAME FOLDER FILE): the folder is under bin/.
    function(fake_cupti name folder file)
        add_library(cupti-${name} SHARED fake_cupti.cpp)
        target_include_directories(cupti-${name} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} "${STREAMSCOPE_CUPTI_INCLUDE}")
        target_compile_definitions(cupti-${name} PRIVATE FAKE_CUPTI_NAME="${name}")
        set_target_properties(cupti-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/${folder}"
                                                       OUTPUT_NAME ${file} SUFFIX "")
    endfunction()
    fake_cupti(fake . cupti-fake.so)
    fake_cupti(toolkit fake-toolkit/lib64 cupti.so.13)
    fake_cupti(own fake-packages/nvidia/cu13/lib cupti.so.13)
    # The C++ library's own symbols would keep it from being unloaded.
    file(CONFIGURE OUTPUT cupti.map CONTENT "{ global: cupti*; local: *; };")
    target_link_options(cupti-toolkit PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/cupti.map")
    target_compile_definitions(cupti-own PRIVATE FAKE_CUPTI_IS_NEWER)

    add_library(fake-driver SHARED fake_driver.cpp)
    target_include_directories(fake-driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
    target_link_options(fake-driver PRIVATE LINKER:-Bsymbolic)
    set_target_properties(fake-driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/fake-driver"
                                                 OUTPUT_NAME cuda SUFFIX .so.1)

    add_library(fake-framework MODULE fake_framework.cpp)
    target_link_libraries(fake-framework PRIVATE cupti-own)
    set_target_properties(fake-framework PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
    add_executable(fake-python fake_python.cpp)
    set_target_properties(fake-python PROPERTIES ENABLE_EXPORTS ON)
    add_dependencies(fake-python fake-framework cupti-toolkit)
    add_library(fake-cuda MODULE fake_cuda.cpp)
    target_link_libraries(fake-cuda PRIVATE cupti-fake ${CMAKE_DL_LIBS})
    set_target_properties(fake-cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
    add_library(describing-driver MODULE describing_driver.cpp)
    target_include_directories(describing-driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    set_target_properties(describing-driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/describing-driver"
                                                       OUTPUT_NAME cuda.so.1 SUFFIX "")
    add_library(fake-nvml MODULE fake_nvml.cpp)
    set_target_properties(fake-nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/describing-driver"
                                               OUTPUT_NAME nvidia-ml.so.1 SUFFIX "")
    add_executable(looping-program looping_program.cpp)
    target_compile_options(looping-program PRIVATE -g)
    target_link_libraries(looping-program PRIVATE cupti-fake fake-driver)
    add_executable(fake-program fake_program.cpp fake_calls.cpp fake_nccl.cpp)
    add_dependencies(fake-program describing-driver fake-nvml)
    target_compile_options(fake-program PRIVATE -g)
    target_link_libraries(fake-program PRIVATE cupti-fake ${CMAKE_DL_LIBS})
endif()
