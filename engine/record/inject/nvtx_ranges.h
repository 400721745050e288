#pragma once

#include "record/cupti/host_log.h"

#include <cstdint>

namespace streamscope {

/// Points one library's NVTX range functions at the threads' logs. CUPTI could do this too, but would have to
/// be loaded into every process that names a range, and reports a range only once it has a full buffer.
bool takeOverNvtx(const void* (*exportTable)(std::uint32_t)) noexcept;

/// What NVTX's functions come to, with their results. Each name is one of the process's RangeNames.
namespace nvtx {
int push(RangeDomain domain, std::string_view name) noexcept;
int pop(RangeDomain domain) noexcept;
std::uint64_t start(RangeDomain domain, std::string_view name) noexcept;
void end(RangeDomain domain, std::uint64_t id) noexcept;
/// A mark is a range without length.
void mark(RangeDomain domain, std::string_view name) noexcept;
} // namespace nvtx

} // namespace streamscope
