#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Where the programs and the library that Streamscope starts are installed.
namespace streamscope {

inline constexpr std::string_view workerProgram = "streamscope-engine";
inline constexpr std::string_view collectorProgram = "streamscope-record";

/// Beside the running program. STREAMSCOPE_ENGINE names another worker.
std::filesystem::path helperPath(std::string_view program);
/// The library that CUDA loads into a recorded program.
std::filesystem::path recorderPath();
/// What to tell the user when one of those is not there.
std::string missingPart(const std::filesystem::path& path);

} // namespace streamscope
