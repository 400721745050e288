streamscope_module(python PUBLIC streamscope_trace ${CMAKE_DL_LIBS})
