streamscope_module(trace PUBLIC streamscope_base)

# The C++ library's demangler has an entry that allocates nothing and can be left halfway, which only its
# static form exports. Linking all of that would give a program two copies of the exception runtime.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libsupc++.a
                OUTPUT_VARIABLE supcxx OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_custom_command(OUTPUT cp-demangle.o COMMAND "${CMAKE_AR}" x "${supcxx}" cp-demangle.o DEPENDS "${supcxx}" VERBATIM)
target_sources(streamscope_trace PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/cp-demangle.o")
streamscope_compile_apart("${CMAKE_CURRENT_SOURCE_DIR}")
