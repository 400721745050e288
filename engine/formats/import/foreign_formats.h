#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// Files that people take for traces and that Streamscope does not read itself.
namespace streamscope {

/// For a command that the user will paste into a shell.
std::string shellWord(const std::filesystem::path& path);

/// What a file that no reader takes is, and how to make a trace of it. It completes "cannot open FILE: ".
std::optional<std::string> adviceOn(std::string_view head, const std::filesystem::path& path);

} // namespace streamscope
