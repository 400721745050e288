#pragma once

#include "protocol/launcher.h"
#include "protocol/record_protocol.h"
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
    std::string title;            ///< Empty: the names of the program and its script.
    bool watched = false;
    /// The program gets this process's input, output and signals. Otherwise its input is empty and its output
    /// goes to the listener.
    bool passesThrough = false;
    int input = -1; ///< A descriptor to read that input from instead.
};

/// Those of its words that are files here, which no output may replace.
std::vector<std::filesystem::path> filesNamedIn(const RecordRequest& request);

/// Throws InputError if there is no program, or the output may not be written.
void checkRequest(const RecordRequest& request);

struct RunningProgram {
    ProcessId id = ProcessId::Unknown;
    /// The file on its machine that gets its output once nobody watches. Empty if it has the user's streams.
    std::string logFile;
};

struct RecordEnd {
    /// The program's, as a shell gives it. None if it never started or its end is unknown.
    std::optional<int> exitStatus;
    /// The recording was stopped, and the program was not.
    std::optional<RunningProgram> runsOn;
    /// Why it did not start or was lost sight of, for the user. Empty otherwise.
    std::string failure;
    /// The failure lies in the request: no such program, or an output that cannot be written.
    bool badRequest = false;
    /// A process used CUDA and could not be recorded. The remarks say why.
    bool recorderFailed = false;
    /// Why the file lacks some or all of the trace, for the user. Empty otherwise.
    std::string fileFault;
    bool wroteOutput = false;
    std::uint64_t gpuOperations = 0; ///< In the file.
    /// The trace's warnings and losses.
    std::vector<std::string> remarks;
};

/// Called on the recording's own thread. Only `onEnd` is needed.
struct RecordListener {
    /// Watched requests only: the latest LiveView::spanLimit spans, many times a second and once at the end.
    std::function<void(TracePtr)> onTrace;
    /// Once, when the trace is whole.
    std::function<void(const RecordEnd&)> onEnd;
    /// The program's standard output or error, unless it passes through.
    std::function<void(std::string_view text, bool isError)> onOutput;
    /// What a launcher prints: a login banner, a place in a queue.
    std::function<void(std::string_view)> onChatter;
    /// Each warning, and a fault in writing, as it arises.
    std::function<void(std::string_view)> onRemark;
    /// Once, last, unless the program is let go: how it ended, which may be long after the trace.
    std::function<void(const RecordEnd&)> onProgramEnd;
    /// Once the program has been started.
    std::function<void()> onStart;
};

/// Runs a program under the recorder, here or behind a launcher. It starts at once, and no member blocks but
/// the destructor. That stops the recording, and then waits for a program that passes through, and lets any
/// other go.
class ProgramRecording {
public:
    ProgramRecording(RecordRequest request, RecordListener listener);
    ~ProgramRecording();
    ProgramRecording(const ProgramRecording&) = delete;
    ProgramRecording& operator=(const ProgramRecording&) = delete;

    /// Ends the trace. The program runs on, free of the cost of recording.
    void stop();
    /// Sends the program SIGTERM or SIGKILL, and marks the trace as stopped.
    void end(int signal);
    /// Puts these swaps in force in place of the present ones, but for those that cannot change live. The
    /// trace shows when: see swapPeriodsOf(). Does nothing without RecordOptions::swapsMayChange. When the
    /// recording stops, the program goes back to the swaps that it started with.
    void setSwaps(SwapSet swaps);

private:
    class Viewer;
    std::unique_ptr<Viewer> m_viewer;
};

} // namespace streamscope
