#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <string>
#include <string_view>

// What workload files and device profiles have in common.
namespace streamscope {

/// "FILE:LINE: KEY: what", or without the key where that is empty.
std::string locatedMessage(const std::filesystem::path& file, std::size_t line, std::string_view key,
                           std::string_view what);

/// Takes text as an editor saved it. Throws InputError, with a located message.
toml::table parseToml(std::string_view saved, const std::filesystem::path& file);

/// The value of a key, in any spelling that sameName() accepts. Null if there is none.
const toml::node* findKey(const toml::table& table, std::string_view key);

/// As a TOML string on one line.
std::string tomlString(std::string_view text);

} // namespace streamscope
