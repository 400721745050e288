#pragma once

#include <cstdint>

namespace streamscope {

/// Points one library's NVTX range functions at the threads' logs. CUPTI could do this too, but would have to
/// be loaded into every process that names a range, and reports a range only once it has a full buffer.
bool takeOverNvtx(const void* (*exportTable)(std::uint32_t)) noexcept;

} // namespace streamscope
