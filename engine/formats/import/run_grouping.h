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

/// A file of each of two runs, and why they are not one job's, as a clause.
struct Separation {
    std::filesystem::path first;
    std::filesystem::path second;
    std::string reason;
};

Separation separationOf(std::span<const TraceFile> first, std::span<const TraceFile> second);

} // namespace streamscope
