#pragma once

#include "cli/commands.h"

namespace streamscope::cli {

struct SweepArguments {
    RunArguments run;
    std::vector<std::string> over;
    int repeat = 3;
    std::string metric = "wall";
    std::string chart = "heat-map";
    std::string theme = "light";
};

int sweep(const SweepArguments& arguments);

} // namespace streamscope::cli
