find_package(tomlplusplus REQUIRED)
streamscope_module(model PUBLIC streamscope_workload PRIVATE tomlplusplus::tomlplusplus)
