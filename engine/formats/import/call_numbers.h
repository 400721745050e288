#pragma once

#include <cstdint>
#include <string>

// The calls behind CUPTI's `cbid` numbers. An unknown one is "runtime call 999".
namespace streamscope {

std::string runtimeCallName(std::int64_t number);
std::string driverCallName(std::int64_t number);

} // namespace streamscope
