#include "tryout/program_runner.h"

#include "base/child_process.h"
#include "base/files.h"
#include "base/stopping.h"
#include "formats/trace_file.h"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <csignal>
#include <future>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr Duration glance = 20ms;
/// From SIGTERM to SIGKILL: long enough to finish writing a file.
constexpr Duration timeToEnd = 5s;

constexpr std::string_view outputName = "output";

Descriptor openFile(const std::filesystem::path& path, int flags)
{
    Descriptor file{::open(path.c_str(), flags | O_CLOEXEC, 0600)};
    if (!file)
        throw InputError(fmt::format("cannot open {}: {}", path.string(), lastSystemError()));
    return file;
}

/// A recording, and the waits for it.
class Watched {
public:
    Watched(RecordRequest request, RecordListener listener)
        : m_recording(std::move(request), completed(std::move(listener)))
    {
    }

    /// False if the program had to be ended.
    bool await(std::optional<Duration> limit, const std::stop_token& stop)
    {
        while (m_programEnd.wait_for(glance) != std::future_status::ready) {
            if (stop.stop_requested() || (limit && elapsed() > *limit)) {
                end(stop);
                return false;
            }
        }
        return true;
    }

    /// Since the program started, and so without a launcher's queue.
    Duration elapsed() const
    {
        const Time start = m_start;
        return start == Time{} ? Duration{} : monotonicNow() - start;
    }

    RecordEnd result()
    {
        if (m_programEnd.wait_for(0s) != std::future_status::ready)
            throw GpuError("the program did not end, even when it was killed");
        return m_programEnd.get();
    }

private:
    RecordListener completed(RecordListener listener)
    {
        listener.onStart = [this] { m_start = monotonicNow(); };
        listener.onEnd = [this](const RecordEnd&) { m_traceEnded.set_value(); };
        listener.onProgramEnd = [this](const RecordEnd& end) { m_programEnded.set_value(end); };
        return listener;
    }

    void end(const std::stop_token& stop)
    {
        if (!stop.stop_requested()) { // A signal would cost the trace its last records.
            m_recording.stop();
            m_traceEnd.wait_for(timeToEnd);
        }
        for (const int signal : {SIGTERM, SIGKILL}) {
            m_recording.end(signal);
            if (m_programEnd.wait_for(timeToEnd) == std::future_status::ready)
                return;
        }
    }

    std::atomic<Time> m_start;
    std::promise<void> m_traceEnded;
    std::promise<RecordEnd> m_programEnded;
    std::future<void> m_traceEnd = m_traceEnded.get_future();
    std::future<RecordEnd> m_programEnd = m_programEnded.get_future();
    ProgramRecording m_recording;
};

void throwIfFailed(const RecordEnd& end)
{
    if (!end.exitStatus && end.badRequest)
        throw InputError(end.failure);
    if (!end.exitStatus)
        throw GpuError(end.failure);
    if (end.recorderFailed)
        throw GpuError(fmt::to_string(fmt::join(end.remarks, " ")));
    if (!end.fileFault.empty())
        throw InputError(end.fileFault);
}

} // namespace

ProgramRunner::ProgramRunner(Setup setup) : m_setup(std::move(setup))
{
    if (m_setup.input >= 0)
        m_input.emplace(m_setup.input, m_folder / "input");
}

ProgramRun ProgramRunner::run(const RunOrder& order, const std::stop_token& stop)
{
    throwIfStopped(stop);
    const std::filesystem::path file = m_folder / "run.sscope";
    std::error_code ignored;
    std::filesystem::remove(file, ignored);
    const Descriptor input = m_input ? m_input->fromStart() : Descriptor{};
    const Descriptor output =
        m_setup.check.empty() ? Descriptor{} : openFile(m_folder / outputName, O_WRONLY | O_CREAT | O_TRUNC);

    ProgramRun run;
    std::string outputFault;
    const auto takeOutput = [&](std::string_view text, bool isError) {
        (isError ? run.errors : run.output).add(text);
        if (output && !isError && !output.write(text))
            outputFault = lastSystemError();
    };
    {
        Watched watched{{.words = m_setup.program.words,
                         .options = order.options,
                         .launcher = m_setup.program.launcher,
                         .output = file,
                         .title = m_setup.program.title,
                         .input = input.number()},
                        {.onOutput = takeOutput, .onChatter = m_setup.onChatter}};
        run.reachedLimit = !watched.await(order.limit, stop);
        run.elapsed = watched.elapsed();
        throwIfStopped(stop);
        const RecordEnd end = watched.result();
        throwIfFailed(end);
        run.exitStatus = end.exitStatus.value_or(0);
    }
    if (m_input)
        m_input->finish();
    if (!outputFault.empty())
        throw InputError("cannot keep the program's output for the check: " + outputFault);
    if (!m_setup.check.empty())
        run.checkFailure = check(stop);
    run.trace = openTrace(file, {.stop = stop});
    return run;
}

std::optional<std::string> ProgramRunner::check(const std::stop_token& stop) const
{
    const Launcher& launcher = m_setup.program.launcher;
    const Descriptor input = openFile(m_folder / outputName, O_RDONLY);
    const Descriptor log = openFile(m_folder / "check", O_WRONLY | O_CREAT | O_TRUNC);
    ChildProcess process{{.words = {"sh", "-c", m_setup.check},
                          .folder = launcher.isRemote() ? "" : launcher.folder,
                          .streams = {input.number(), log.number(), log.number()},
                          .ownGroup = true}};
    std::optional<ExitStatus> status;
    while (!(status = process.waitFor(glance)))
        throwIfStopped(stop);
    if (status->shellStatus() == 0)
        return std::nullopt;
    Printed said;
    InputFile file{m_folder / "check"};
    for (std::string_view piece; !(piece = file.read()).empty();)
        said.add(piece);
    const std::string last = said.lastLine();
    return status->description() + (last.empty() ? "" : ": " + last);
}

} // namespace streamscope
