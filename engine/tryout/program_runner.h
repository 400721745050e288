#pragma once

#include "base/temporary_folder.h"
#include "record/client/program_recording.h"
#include "tryout/printed.h"
#include "tryout/repeated_input.h"

namespace streamscope {

/// One run to make of a program that is run again and again.
struct RunOrder {
    RecordOptions options;
    std::optional<Duration> limit; ///< It is ended if it still runs after this long.
};

struct ProgramRun {
    TracePtr trace;
    int exitStatus = 0; ///< As a shell gives it.
    bool reachedLimit = false;
    Duration elapsed{};
    Printed output;
    Printed errors;
    std::optional<std::string> checkFailure; ///< How the user's check ended, if it did not pass.
};

/// Makes one run, and waits for it. Throws Error where the program cannot be started or recorded, and
/// Cancelled once it has ended the program.
using MakeRun = std::function<ProgramRun(const RunOrder&, const std::stop_token&)>;

/// The MakeRun for a real program, here or behind a launcher.
class ProgramRunner {
public:
    struct Setup {
        RecordRequest program; ///< Only its words, launcher and title count.
        std::string check;     ///< For `sh`, here, after each run. It reads the run's output. May be empty.
        int input = -1;        ///< A descriptor that every run gets the content of. Without one, no input.
        std::function<void(std::string_view)> onChatter;
    };

    explicit ProgramRunner(Setup setup);

    ProgramRun run(const RunOrder& order, const std::stop_token& stop);

private:
    std::optional<std::string> check(const std::stop_token& stop) const;

    Setup m_setup;
    TemporaryFolder m_folder;
    std::optional<RepeatedInput> m_input;
};

} // namespace streamscope
