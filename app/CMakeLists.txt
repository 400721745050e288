# A folder includes only the folders above it in this list. None links a CUDA library.
find_package(Qt6 6.2 REQUIRED COMPONENTS Widgets Svg PrintSupport)
find_package(QCustomPlotQt6 REQUIRED)

# Every Qt target has the same libraries and definitions, so that they can share one precompiled header.
add_library(app_qt INTERFACE)
target_link_libraries(app_qt INTERFACE Qt6::Widgets Qt6::Svg Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6 fmt::fmt)
target_compile_definitions(app_qt INTERFACE QCUSTOMPLOT_USE_LIBRARY)

add_library(app_pch OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
target_link_libraries(app_pch PRIVATE app_qt Threads::Threads)
target_precompile_headers(app_pch PRIVATE
    <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span>
    <stop_token> <thread> <unordered_map> <vector> <fmt/format.h>
    <QApplication> <QBoxLayout> <QComboBox> <QDialog> <QFormLayout> <QKeyEvent> <QLabel> <QLineEdit> <QMenu>
    <QPainter> <QPainterPath> <QPushButton> <QTimer> <QToolButton> <QTreeView>)

# streamscope_qt_module(NAME [libraries...]): streamscope_module() for a folder that uses Qt.
function(streamscope_qt_module name)
    streamscope_module(${name} PCH app_pch PUBLIC ${ARGN} PRIVATE app_qt)
    set_target_properties(streamscope_${name} PROPERTIES AUTOMOC ON)
endfunction()

add_subdirectory(document)
add_subdirectory(timeline)
add_subdirectory(export)
add_subdirectory(panels)
add_subdirectory(experiments)
add_subdirectory(window)
add_subdirectory(cli)

add_executable(streamscope main.cpp)
target_link_libraries(streamscope PRIVATE streamscope_cli)
