#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// Where this copy of Streamscope lives. A build tree, a bundle and an installation share one layout.
namespace streamscope {

std::string_view productVersion();

/// The folder of the running program.
std::filesystem::path programDirectory();

/// Lessons, recordings and fonts: ../share/streamscope from the running program.
std::filesystem::path resourceDirectory();

/// An environment variable's value. An empty one counts as unset.
std::optional<std::string> environmentVariable(const char* name);

} // namespace streamscope
