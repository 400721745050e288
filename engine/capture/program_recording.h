#pragma once

#include "capture/launcher.h"
#include "capture/record_protocol.h"
#include "trace/trace.h"

#include <filesystem>
#include <functional>
#include <memory>

namespace streamscope {

struct RecordRequest {
    std::vector<std::string> words; ///< The program and its arguments.
    RecordOptions options;
    Launcher launcher;            ///< Its folder and environment apply on this machine too.
    std::filesystem::path output; ///< Gets the whole trace, as it comes. Untouched unless the program starts.
    bool watched = false;
    /// The program gets this process's input, output and signals. Otherwise its input is empty and its output
    /// goes to the listener.
    bool passesThrough = false;
};

struct RecordEnd {
    /// The program's, as a shell gives it. None if it never started or its end is unknown.
    std::optional<int> exitStatus;
    /// Why it did not start or was lost sight of, for the user. Empty otherwise.
    std::string failure;
    /// The failure lies in the request: no such program, or an output that cannot be written.
    bool badRequest = false;
    bool wroteOutput = false;
    std::uint64_t gpuOperations = 0;
    /// The trace's warnings and losses, and any fault in writing it.
    std::vector<std::string> remarks;
};

/// Called on the recording's own thread. Only `onEnd` is needed.
struct RecordListener {
    /// Watched requests only: the latest LiveView::spanLimit spans, many times a second and once at the end.
    std::function<void(TracePtr)> onTrace;
    /// Once, last.
    std::function<void(const RecordEnd&)> onEnd;
    /// The program's standard output or error, unless it passes through.
    std::function<void(std::string_view text, bool isError)> onOutput;
    /// What a launcher prints: a login banner, a place in a queue.
    std::function<void(std::string_view)> onChatter;
};

/// Runs a program under the recorder, here or behind a launcher. It starts at once, and no member blocks but
/// the destructor, which stops the program.
class ProgramRecording {
public:
    ProgramRecording(RecordRequest request, RecordListener listener);
    ~ProgramRecording();
    ProgramRecording(const ProgramRecording&) = delete;
    ProgramRecording& operator=(const ProgramRecording&) = delete;

    /// Ends the program within a second: by SIGTERM, and then by SIGKILL.
    void stop();

private:
    class Viewer;
    std::unique_ptr<Viewer> m_viewer;
};

} // namespace streamscope
