#pragma once

#include <span>
#include <string>
#include <vector>

// A command's arguments may hold tokens and private paths, so only the words that name the program are kept.
namespace streamscope {

/// The program, and the script or Python module that it runs: {"python", "src/train.py"}. `folder` is where
/// it runs, and a script must be a file there.
std::vector<std::string> namingWords(std::span<const std::string> words, const std::string& folder = {});

/// The same without their folders: "python train.py".
std::string titleOf(std::span<const std::string> words, const std::string& folder = {});

} // namespace streamscope
