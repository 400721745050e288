find_package(GIF REQUIRED)
streamscope_qt_module(export streamscope_timeline)
target_link_libraries(streamscope_export PRIVATE GIF::GIF)
