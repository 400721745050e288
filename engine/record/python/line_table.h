#pragma once

#include <cstdint>
#include <string_view>

namespace streamscope {

/// The line of the instruction `offset` bytes into a code object of CPython 3.`minor`, from its co_lnotab or
/// co_linetable. An instruction without a line has that of the one before it. Any bytes are safe.
int lineAt(int minor, std::string_view table, int firstLine, std::int64_t offset);

} // namespace streamscope
