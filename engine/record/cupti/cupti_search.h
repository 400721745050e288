#pragma once

#include <filesystem>
#include <vector>

namespace streamscope {

/// The library itself, or the CUPTI libraries in a folder, newest first.
std::vector<std::filesystem::path> cuptiLibrariesAt(const std::filesystem::path& place);

/// The copies that this process has loaded.
std::vector<std::filesystem::path> loadedCuptiLibraries();

/// Where CUPTI may be, best first: the copy that the program has loaded, the one that it would load, and then
/// the machine's.
std::vector<std::filesystem::path> cuptiCandidates();

} // namespace streamscope
