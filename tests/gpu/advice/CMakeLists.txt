# The Python code that findings print. All but its syntax needs a GPU and the library, and is skipped without them.
add_executable(print-snippets print_snippets.cpp)
target_link_libraries(print-snippets PRIVATE streamscope_explain)
add_custom_command(TARGET print-snippets POST_BUILD COMMAND print-snippets > snippets.json)

foreach(mode syntax pytorch jax cupy)
    add_test(NAME PythonSnippets.${mode} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_snippets.py" snippets.json ${mode})
    set_tests_properties(PythonSnippets.${mode} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180)
endforeach()
