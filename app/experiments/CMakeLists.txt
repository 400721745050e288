streamscope_qt_module(experiments streamscope_panels)
target_link_libraries(streamscope_experiments PRIVATE "${EDLIB}")
