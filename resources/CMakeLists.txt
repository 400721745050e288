# The programs look for their data in ../share/streamscope, in the build tree as in a bundle.
set(share "${PROJECT_BINARY_DIR}/share/streamscope")
file(MAKE_DIRECTORY "${share}")
foreach(folder fonts icons themes lessons recordings profiles)
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${folder}" "${share}/${folder}" SYMBOLIC)
endforeach()
