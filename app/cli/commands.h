#pragma once

#include "document/exit_status.h"
#include "export/picture.h"
#include "lab/lab.h"
#include "steps/steps.h"

// The subcommands. Each takes its arguments as typed, returns the exit status, and throws Error. Numbers come
// as text too, since CLI11 reads 010 as 8.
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
    std::string stepRange;
    bool whole = false;
    std::string under; ///< One setting of the swaps.

    std::vector<std::filesystem::path> paths() const;
    TracePtr open() const;
    /// Of what open() gave. Null where it is taken whole.
    StepsPtr stepsOf(const Trace& trace) const;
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
    /// The files that it reads.
    std::vector<std::filesystem::path> inputs() const;
};

struct RecordArguments {
    std::vector<std::string> words;
    LauncherArguments launcher;
    bool live = false;
    bool light = false;
    bool toggle = false;
    std::string callbacks = "auto";
    std::string graphs = "nodes";
    std::string cupti;
    std::vector<std::string> swaps;
    std::string delay;
    std::string duration;
    std::string range;
    std::string title;
    std::string output;
};

struct PictureArguments {
    std::optional<std::string> preset;
    std::optional<std::string> width;
    std::optional<std::string> height;
    std::optional<std::string> typeSize;
    std::optional<std::string> scale;
    std::vector<std::string> lanes;
    std::string theme = "light";
    std::string title;
    std::vector<std::string> names;
    std::vector<std::string> notes;

    PictureOptions parsed() const;
};

struct ExportArguments {
    TraceArguments trace;
    std::string output;
    PictureArguments picture;
    std::vector<std::string> beside;
    std::string colourBy;
    bool hasNoCallout = false;
    bool hasPreview = false;
};

struct CompareArguments {
    std::string before;
    std::string after;
    TraceArguments part;               ///< Its range and times apply to both sides.
    std::optional<std::string> repeat; ///< If given, both sides are workloads to run.
    RunArguments run;
    std::optional<std::string> failSlower;
    std::vector<std::string> failOn;
    bool failOnNew = false;
    std::string output;
    PictureArguments picture;
};

struct CalibrateArguments {
    LauncherArguments launcher;
    std::string gpu = "0";
    std::string keep; ///< A folder for the recordings. May be empty.
    std::string output;
};

struct SweepArguments {
    RunArguments run;
    std::vector<std::string> over;
    std::string repeat = "3";
    std::string metric = "wall";
    std::string chart = "heat-map";
    std::string theme = "light";
};

int doctor(const LauncherArguments& launcher, bool json);
int listLessons(bool json);
int run(const RunArguments& arguments);
int writeSource(const RunArguments& arguments);
int whatBlocks(const RunArguments& arguments, bool json);
int rankAllocations(const RunArguments& arguments, const PictureArguments& picture);
int smView(const RunArguments& arguments, const std::string& theme);
/// Returns the program's own exit status, once it has started.
int record(const RecordArguments& arguments);
int stats(const TraceArguments& trace, const std::optional<std::string>& by, bool json);
int exportAs(const ExportArguments& arguments);
int explainTrace(const TraceArguments& trace, bool json, bool details);
int compareRuns(const CompareArguments& arguments, bool json);
int sweep(const SweepArguments& arguments);
int calibrate(const CalibrateArguments& arguments);

} // namespace streamscope::cli
