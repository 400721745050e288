find_package(tomlplusplus REQUIRED)
streamscope_module(schedule PUBLIC streamscope_workload PRIVATE tomlplusplus::tomlplusplus)
