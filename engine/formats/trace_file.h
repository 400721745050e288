#pragma once

#include "trace/trace.h"

#include <filesystem>
#include <functional>
#include <stop_token>

namespace streamscope {

/// What a file may hold. All lie far above what real traces have; a file past one is refused.
struct ImportLimits {
    Bytes unpackedSize = gibibyte * 64;
    /// A compressed file may grow by this factor, once it has unpacked to `expansionAllowance`.
    int expansion = 250;
    Bytes expansionAllowance = mebibyte * 64;
    int nesting = 64;
    Bytes stringLength = mebibyte * 4;
    /// One JSON event, or one value beside the list of events.
    Bytes valueLength = mebibyte * 32;
};

/// How a slow read reports and is stopped. All is optional.
struct LoadControl {
    std::function<void(double fraction)> progress;
    std::stop_token stop;
    ImportLimits limits;

    /// Reports progress, and throws Cancelled if the caller has asked to stop.
    void reach(double fraction) const;
};

/// Opens a trace file, which is recognised by its content. A damaged one opens with what can be saved, and
/// says so in its warnings. Throws InputError, with the file's name, where nothing can be, and Cancelled.
TracePtr openTrace(const std::filesystem::path& path, const LoadControl& control = {});

/// With the files that are named as traces in place of each folder that has any.
std::vector<std::filesystem::path> withFoldersListed(std::span<const std::filesystem::path> paths);

/// Opens the files of one job, or their folder, as one trace on one time axis. Throws like
/// openTrace(), and for files of separate runs.
TracePtr openTraces(std::span<const std::filesystem::path> paths, const LoadControl& control = {});

/// One run of a program: a file, or the files of its ranks.
struct OpenedRun {
    std::vector<std::filesystem::path> paths;
    TracePtr trace;
};

/// Opens files as the runs that they make up, in the order in which they were named. A file that cannot be
/// opened is left out, and its InputError's message goes to `failed`. Throws Cancelled.
std::vector<OpenedRun> openRuns(std::span<const std::filesystem::path> paths, const LoadControl& control,
                                const std::function<void(const std::string&)>& failed);

/// openTrace() for a file's bytes. `name` stands for the file in messages and as a title.
TracePtr readTrace(std::string_view bytes, const std::filesystem::path& name,
                   const LoadControl& control = {});

/// Writes a .sscope file, or throws InputError and leaves an earlier file of that name as it was.
void saveTrace(const Trace& trace, const std::filesystem::path& path);

/// The bytes of a .sscope file, in whole chunks.
void writeTrace(const Trace& trace, std::function<void(std::string_view)> output);

} // namespace streamscope
