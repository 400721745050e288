#pragma once

#include "cli/commands.h"

namespace streamscope::cli {

struct TryArguments {
    std::vector<std::string> words;
    std::vector<std::string> swaps; ///< Each is one setting.
    std::optional<std::string> repeat;
    std::string range;
    std::string duration;
    std::string check;
    std::string cupti;
    LauncherArguments launcher;
    std::string output;
};

int trySwaps(const TryArguments& arguments, bool json);

} // namespace streamscope::cli
