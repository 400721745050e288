#pragma once

#include <string>
#include <string_view>

namespace streamscope::test {

std::string gzipped(std::string_view text);

/// The SQLite file that a script of tests/fixtures makes, followed by `changes`. Throws Error.
std::string databaseBytes(std::string_view script, std::string_view changes = {},
                          std::size_t pageSize = 4096);

/// The judgement of a parser that is not ours.
bool isStrictJson(const std::string& text);

} // namespace streamscope::test
