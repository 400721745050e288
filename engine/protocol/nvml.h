#pragma once

// NVML comes with the driver and is loaded at run time. Its header is a package of its own, which many
// toolkits lack.
namespace streamscope::nvml {

inline constexpr int success = 0;
inline constexpr int insufficientSize = 7;
inline constexpr int missing = -1;

/// Null where the library or the function is missing, or it refuses to start. The first call starts it.
void* functionNamed(const char* name);

template <typename... Arguments>
int call(const char* name, Arguments... arguments)
{
    const auto function = reinterpret_cast<int (*)(Arguments...)>(functionNamed(name));
    return function != nullptr ? function(arguments...) : missing;
}

} // namespace streamscope::nvml
