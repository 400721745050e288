find_package(CLI11 REQUIRED)
streamscope_module(cli PUBLIC streamscope_window PRIVATE CLI11::CLI11)
# It runs once, and optimising CLI11 takes longer than the rest of this folder.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
