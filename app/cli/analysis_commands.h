#pragma once

#include "cli/commands.h"

namespace streamscope::cli {

struct CompareArguments {
    std::string before;
    std::string after;
    TraceArguments part;               ///< Its range and times apply to both sides.
    std::optional<std::string> repeat; ///< If given, both sides are workloads to run.
    RunArguments run;
    std::optional<std::string> failSlower;
    std::vector<std::string> failOn;
};

struct CalibrateArguments {
    LauncherArguments launcher;
    std::string gpu = "0";
    std::string keep; ///< A folder for the recordings. May be empty.
    std::string output;
};

int calibrate(const CalibrateArguments& arguments);
int explainTrace(const TraceArguments& trace, bool json);
int compareRuns(const CompareArguments& arguments, bool json);

} // namespace streamscope::cli
