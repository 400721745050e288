streamscope_module(cupti PUBLIC streamscope_protocol streamscope_python ${CMAKE_DL_LIBS})
target_include_directories(streamscope_cupti SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} "${STREAMSCOPE_CUPTI_INCLUDE}")
