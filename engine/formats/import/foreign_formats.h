#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// Files that people take for traces and that Streamscope does not read itself.
namespace streamscope {

/// For a command that the user will paste into a shell.
std::string shellWord(const std::filesystem::path& path);

/// Why this sort of file from AMD's profiler is refused. It completes "cannot open FILE: ", like the next
/// two.
std::string rocprofAdvice(std::string_view sort);
/// What JSON that is no Chrome trace is, where its beginning tells.
std::optional<std::string> adviceOnJson(std::string_view head);

/// What a file that no reader takes is, and how to make a trace of it.
std::optional<std::string> adviceOn(std::string_view head, const std::filesystem::path& path);

} // namespace streamscope
