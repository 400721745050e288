# What `cmake --install` lays out, the target `programs` that builds it, and the .deb. The layout is fixed, because the
# programs find their files from their own place (engine/base/installation.h).

add_custom_target(programs)
foreach(target streamscope streamscope-engine streamscope-record streamscope_inject streamscope_swap streamscope-sample)
    if(TARGET ${target})
        add_dependencies(programs ${target})
        install(TARGETS ${target} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
    endif()
endforeach()

install(DIRECTORY resources/ DESTINATION share/streamscope PATTERN CMakeLists.txt EXCLUDE)
install(FILES CHANGELOG.md LICENSE NOTICE.md README.md DESTINATION share/doc/streamscope OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/streamscope)
if(NOT STREAMSCOPE_APP)
    return()
endif()

set(linux "${PROJECT_SOURCE_DIR}/packaging/linux")
add_custom_command(
    OUTPUT streamscope.1.gz
    COMMAND "${CMAKE_COMMAND}" -DPROGRAM=$<TARGET_FILE:streamscope> -DVERSION=${PROJECT_VERSION}
            "-DTEMPLATE=${linux}/streamscope.1.in" "-DOUTPUT=${PROJECT_BINARY_DIR}/streamscope.1.gz"
            -P "${PROJECT_SOURCE_DIR}/cmake/WriteManPage.cmake"
    DEPENDS streamscope "${linux}/streamscope.1.in" cmake/WriteManPage.cmake
    VERBATIM)
add_custom_target(man_page ALL DEPENDS streamscope.1.gz)
add_dependencies(programs man_page)

install(FILES "${PROJECT_BINARY_DIR}/streamscope.1.gz" DESTINATION share/man/man1 OPTIONAL)
install(FILES "${linux}/streamscope.desktop" DESTINATION share/applications)
install(FILES "${linux}/streamscope.xml" DESTINATION share/mime/packages)
install(FILES "${linux}/org.streamscope.Streamscope.metainfo.xml" DESTINATION share/metainfo)
install(FILES resources/icons/streamscope.svg DESTINATION share/icons/hicolor/scalable/apps OPTIONAL)
install(FILES NOTICE.md DESTINATION share/doc/streamscope RENAME copyright)

# For packaging/bundle.
find_package(Qt6 REQUIRED COMPONENTS Core)
cmake_path(ABSOLUTE_PATH QT6_INSTALL_PLUGINS BASE_DIRECTORY "${QT6_INSTALL_PREFIX}" OUTPUT_VARIABLE plugins)
file(WRITE "${PROJECT_BINARY_DIR}/qt-plugin-folder.txt" "${plugins}")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME streamscope)
set(CPACK_PACKAGE_CONTACT "Streamscope maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
"Streamscope draws the work of CUDA streams on a timeline, names the call that
keeps them from overlapping, and predicts the time after the fix. It runs
workloads, records programs, and opens PyTorch, JAX and Nsight Systems traces.
Only running on a GPU needs NVIDIA's driver.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Plug-ins are loaded by name, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, qt6-svg-plugins | libqt6svg6 (<< 6.7)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openssh-client)
include(CPack)
