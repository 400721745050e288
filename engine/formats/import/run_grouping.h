#pragma once

#include "trace/trace.h"

#include <filesystem>

// Files that are named together are the ranks of one job, or runs that have nothing to do with each other.
namespace streamscope {

struct TraceFile {
    std::filesystem::path path;
    TracePtr trace;
};

/// The files of each run. Runs and files keep the order in which they came.
std::vector<std::vector<TraceFile>> groupIntoRuns(std::vector<TraceFile> files);

/// Why files of two runs are not one job's, as a clause.
std::string whySeparate(const TraceFile& a, const TraceFile& b);

} // namespace streamscope
