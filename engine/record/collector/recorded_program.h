#pragma once

#include "base/child_process.h"
#include "base/descriptor.h"
#include "protocol/record_protocol.h"

#include <deque>

namespace streamscope {

/// The user's program, started with the recorder in its environment. It is never killed unasked.
class RecordedProgram {
public:
    /// It gets `lentStreams` as its three standard streams, or pipes if there are none. Throws InputError for
    /// a fault in the order, and GpuError if the recorder is not installed.
    RecordedProgram(const std::vector<std::string>& words, const RecorderBrief& brief,
                    std::vector<Descriptor> lentStreams);

    /// With pipes it has a process group of its own, which all gets the signal, as from a terminal.
    void signal(int number) const { m_process->signal(number); }
    std::optional<ExitStatus> status() { return m_process->waitFor({}); }
    ProcessId id() const { return m_process->id(); }
    /// Where keepOutput() writes. Empty if it has no pipes.
    const std::filesystem::path& logFile() const { return m_logFile; }

    /// An empty block ends the input.
    void queueInput(std::string block) { m_blocks.push_back(std::move(block)); }
    /// Writes what fits now, and returns how many blocks that finished.
    int writeInput();
    Watch inputWatch() const { return {m_blocks.empty() ? -1 : m_input.number(), true}; }

    Descriptor& output() { return m_output; }
    Descriptor& errors() { return m_errors; }
    /// For when nobody reads its output any more, since a closed pipe would kill it. Writes the output to the
    /// log file, and returns once the program and all that share its pipes have ended.
    void keepOutput();

private:
    std::filesystem::path m_logFile;
    Descriptor m_input;
    Descriptor m_output;
    Descriptor m_errors;
    std::deque<std::string> m_blocks;
    std::optional<ChildProcess> m_process;
};

} // namespace streamscope
