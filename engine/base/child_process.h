#pragma once

#include "base/errors.h"
#include "base/process_id.h"
#include "base/setting.h"
#include "base/units.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace streamscope {

struct ExitStatus {
    int code = 0;
    int signal = 0; ///< Not 0 if one ended the process.

    /// As a shell reports it.
    int shellStatus() const { return signal != 0 ? 128 + signal : code; }
    /// "was killed by signal 9 (Killed)", "exited with status 1".
    std::string description() const;
};

struct ProcessSpec {
    std::vector<std::string> words;      ///< The program, found on PATH, and its arguments.
    std::string folder;                  ///< Empty: this process's.
    std::vector<Setting> environment;    ///< Set on top of this process's.
    std::array<int, 3> streams{0, 1, 2}; ///< What becomes its standard input, output and error.
    std::vector<int> inherited;          ///< Descriptors that it gets under their own numbers.
    std::vector<int> blockedSignals;     ///< It starts with these blocked and no others.
    bool ownGroup = false;               ///< It leads a process group, and signal() reaches all of that.
};

/// A started program. It is killed with this object, if it still runs and has not been let go.
class ChildProcess {
public:
    /// Throws InputError, which names the program or folder and the cause.
    explicit ChildProcess(const ProcessSpec& spec);
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    ProcessId id() const { return static_cast<ProcessId>(m_id); }
    void signal(int number) const;
    /// None while it runs.
    std::optional<ExitStatus> waitFor(Duration timeout);
    /// Whether it has been stopped for using a terminal from the background.
    bool wantsTerminal() const;
    /// It runs on when this object goes.
    void letGo() { m_isLetGo = true; }

private:
    int m_id = 0;
    bool m_ownGroup;
    bool m_isLetGo = false;
    std::optional<ExitStatus> m_status;
};

} // namespace streamscope
