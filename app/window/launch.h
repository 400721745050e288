#pragma once

#include "lab/lab.h"
#include "record/client/program_recording.h"

#include <filesystem>

namespace streamscope {

/// What the window does as it opens.
struct WindowStart {
    /// Trace files, "LESSON[:VARIANT]" and workload files. A fault in one is shown in the window.
    std::vector<std::string> arguments;
    /// Started at once.
    std::optional<RunRequest> run;
    /// Where that run is saved as it ends. Empty: nowhere.
    std::filesystem::path output;
    /// Started at once. The program's exit status becomes the window's, which waits for it even once closed.
    std::optional<RecordRequest> record;
};

/// Shows the window until the user closes it, and returns the exit status: 0, or 3 if `run` failed, or 2 if
/// `output` could not be written. Call it on the main thread. Throws InputError where there is no display.
int runWindow(const WindowStart& start);

} // namespace streamscope
