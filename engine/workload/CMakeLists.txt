find_package(tomlplusplus REQUIRED)
streamscope_module(workload PUBLIC streamscope_trace PRIVATE tomlplusplus::tomlplusplus)
