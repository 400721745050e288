streamscope_module(recorder PUBLIC streamscope_capture ${CMAKE_DL_LIBS})
target_include_directories(streamscope_recorder SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} "${STREAMSCOPE_CUPTI_INCLUDE}")
