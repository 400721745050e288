#pragma once

#include "trace/stacks.h"

#include <set>

// Which line of a program is which after an edit. A trace holds no source, so a line is known by its file and
// function, by what it does, and by its order among the function's other lines.
namespace streamscope {

struct ProgramLine {
    std::string site;
    std::set<std::string> calls;   ///< Their names, and an empty one if it mostly pauses.
    std::set<std::string> kernels; ///< Those that it launches.
    std::set<CopyDirection> copies;
    Duration host{}; ///< In its calls and samples.
    bool hasFinding = false;
};

/// For each line of `after`, its place in `before`, or none. No place is given twice.
std::vector<std::optional<std::size_t>> matchLines(std::span<const ProgramLine> before,
                                                   std::span<const ProgramLine> after);

} // namespace streamscope
