# What `cmake --install` lays out, and the target `programs` that builds it. The layout is fixed, because the programs
# find their files from their own place (engine/base/installation.h).

add_custom_target(programs)
foreach(target streamscope streamscope-engine streamscope-record streamscope_inject)
    if(TARGET ${target})
        add_dependencies(programs ${target})
        install(TARGETS ${target} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
    endif()
endforeach()

install(DIRECTORY resources/ DESTINATION share/streamscope PATTERN CMakeLists.txt EXCLUDE)

if(STREAMSCOPE_APP)
    # For packaging/bundle.
    find_package(Qt6 REQUIRED COMPONENTS Core)
    cmake_path(ABSOLUTE_PATH QT6_INSTALL_PLUGINS BASE_DIRECTORY "${QT6_INSTALL_PREFIX}" OUTPUT_VARIABLE plugins)
    file(WRITE "${PROJECT_BINARY_DIR}/qt-plugin-folder.txt" "${plugins}")
endif()
