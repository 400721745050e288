#pragma once

#include <cstdint>

namespace streamscope {

/// The operating system's number for a process, here or on the machine that a trace came from.
enum class ProcessId : std::uint32_t { Unknown = 0 };

} // namespace streamscope
