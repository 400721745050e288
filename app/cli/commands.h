#pragma once

#include "capture/lab.h"
#include "document/exit_status.h"
#include "trace/trace.h"

// The subcommands. Each takes its arguments as typed, returns the exit status, and throws Error.
namespace streamscope::cli {

struct LauncherArguments {
    std::string command;
    std::string bundle;
    std::string folder;
    std::vector<std::string> environment;

    Launcher parsed() const;
};

/// TRACE..., and the part of it to keep.
struct TraceArguments {
    std::vector<std::string> traces;
    std::string range;
    std::string from;
    std::string to;

    TracePtr open() const;
};

struct RunArguments {
    std::string workload;
    std::vector<std::string> settings;
    std::string backend = "auto";
    std::string timing = "cupti";
    std::string profile;
    LauncherArguments launcher;
    bool live = false;
    std::string output;

    RunRequest request() const;
};

struct RecordArguments {
    std::vector<std::string> words;
    LauncherArguments launcher;
    bool live = false;
    bool light = false;
    std::string callbacks = "auto";
    std::string cupti;
    std::string delay;
    std::string duration;
    std::string range;
    std::string output;
};

struct ExportArguments {
    TraceArguments trace;
    std::string output;
    std::optional<int> width;
    std::optional<double> scale;
    std::string theme = "light";
    std::string title;
};

int doctor(const LauncherArguments& launcher, bool json);
int listLessons(bool json);
int run(const RunArguments& arguments);
int writeSource(const RunArguments& arguments);
int whatBlocks(const RunArguments& arguments, bool json);
/// Returns the program's own exit status, once it has started.
int record(const RecordArguments& arguments);
int stats(const TraceArguments& trace, bool json);
int exportAs(const ExportArguments& arguments);

} // namespace streamscope::cli
