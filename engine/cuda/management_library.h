#pragma once

#include <string>

// What only NVML knows. Where it is missing or refuses, as in some containers, these know nothing.
namespace streamscope {

/// Such as "580.95.05", or empty.
std::string driverRelease();

/// How many processes besides this one compute on that GPU. CUDA must have made its context there.
unsigned otherProcessesOn(int gpu);

} // namespace streamscope
