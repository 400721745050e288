streamscope_module(app_support PCH app_test_pch PUBLIC streamscope_window streamscope_support app_test_qt)
# The benchmarks have a main() of their own.
set_source_files_properties(test_main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
