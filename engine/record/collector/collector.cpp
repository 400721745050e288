#include "record/collector/collector.h"

#include "base/installation.h"
#include "base/quantities.h"
#include "protocol/program_title.h"
#include "protocol/worker_protocol.h"

#include <fmt/format.h>

#include <csignal>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr Duration tick = 25ms;
/// For the processes' last records, after the user has stopped the recording.
constexpr Duration timeToObeyStop = 500ms;
/// How long children may go on after the program, as a wrapper script's do for a moment.
constexpr Duration timeForChildren = 2s;
/// About a million launches.
constexpr Bytes backlogForRecords = mebibyte * 16;
/// Only the program's own output can fill this, and then it waits as it would for any slow reader.
constexpr Bytes backlogForOutput = backlogForRecords * 2;

} // namespace

Collector::Collector(Descriptor commands, Descriptor output, std::vector<Descriptor> lentStreams)
    : m_commands(std::move(commands)),
      m_output(std::move(output)),
      m_lentStreams(std::move(lentStreams)),
      m_writer([this](std::string_view bytes) { m_backlog += bytes; }, Medium::Pipe)
{
    m_output.makeNonBlocking();
}

void Collector::serve()
{
    try {
        sendRest(); // The header, for which a far viewer waits before it says anything.
        while (m_commands && !m_program)
            readCommands();
        while (m_commands && m_output && !isOver())
            exchange();
        if (m_commands && m_output) {
            endTrace();
            m_writer.notify(
                {NoticeKind::Exit, static_cast<std::uint32_t>(m_program->status()->shellStatus())});
        }
    } catch (const Error& error) {
        const bool badRequest = dynamic_cast<const InputError*>(&error) != nullptr;
        m_writer.notify({NoticeKind::Failure, badRequest ? badRequestFailure : 0, error.what()});
    }
    if (m_commands)
        sendRest();
    // This ends the recording in whatever is still running.
    m_listener.close();
    m_connections.clear();
    m_output.close();
    if (m_program)
        m_program->keepOutput();
}

void Collector::start(const RecordOrder& order)
{
    m_brief = {order.options, m_listener.name(), monotonicNow()};
    m_program.emplace(order.words, m_brief, std::move(m_lentStreams));
    unsetenv("DEBUGINFOD_URLS"); // Looking up a stack must not go to the network.
    std::vector<SwapUse> swaps;
    for (const Swap swap : order.options.swaps.list())
        swaps.push_back({std::string{nameOf(swap)}});
    m_trace.emplace(
        m_writer,
        TraceInfo{.title = order.title.empty() ? titleOf(order.words) : terminalSafe(order.title),
                  .recordedAt = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()),
                  .clockOrigin = m_brief.origin,
                  .swaps = swaps});
    if (const auto other = environmentVariable("CUDA_INJECTION64_PATH"))
        m_writer.warn(fmt::format("Another profiler ({}) was set to load into the program, and was left out.",
                                  std::filesystem::path{*other}.filename().string()));
    m_writer.notify({NoticeKind::Ready, static_cast<std::uint32_t>(m_program->id()), m_program->logFile()});
}

void Collector::readCommands()
{
    const std::string bytes = m_commands.read();
    if (bytes.empty())
        m_commands.close();
    m_reader.feed(bytes);
    while (const std::optional<Command> command = m_reader.next())
        obey(*command);
}

void Collector::obey(const Command& command)
{
    if (!m_program) {
        start(RecordOrder::fromCommand(command));
    } else if (command.verb == inputVerb) {
        m_program->queueInput(command.fields.at(0));
    } else if (command.verb == signalVerb || command.verb == endVerb) {
        m_isEndedByUser = m_isEndedByUser || command.verb == endVerb;
        m_program->signal(static_cast<int>(parseInteger(command.fields.at(0), 1, NSIG - 1)));
    } else if (command.verb == swapVerb) {
        m_wantedSwaps = SwapSet::fromText(command.fields.at(0));
    } else if (command.verb == stopVerb && !m_stoppedAt) {
        stopRecording();
    }
}

void Collector::stopRecording()
{
    m_stoppedAt = monotonicNow();
    m_listener.close();
    for (const Connection& connection : m_connections)
        finishSending(connection.socket);
}

void Collector::exchange()
{
    const bool takesOutput = bytesOf(m_backlog.size()) < backlogForOutput;
    std::vector watches{Watch{m_commands.number()},
                        Watch{m_listener.descriptor()},
                        Watch{takesOutput ? m_program->output().number() : -1},
                        Watch{takesOutput ? m_program->errors().number() : -1},
                        Watch{m_backlog.empty() ? -1 : m_output.number(), true},
                        m_program->inputWatch()};
    const std::size_t firstConnection = watches.size();
    for (Connection& connection : m_connections) {
        tellSwaps(connection);
        watches.push_back({connection.socket.number()});
    }
    waitFor(watches, m_exitedAt ? 1ms : tick);

    if (m_trace)
        m_trace->setCongested(bytesOf(m_backlog.size()) >= backlogForRecords);
    for (std::size_t index = firstConnection; Connection& connection : m_connections) {
        if (watches[index++].ready)
            receive(connection);
    }
    std::erase_if(m_connections, [](const Connection& connection) { return !connection.socket; });
    if (watches[0].ready)
        readCommands();
    if (watches[2].ready)
        forwardOutput(m_program->output(), NoticeKind::Output);
    if (watches[3].ready)
        forwardOutput(m_program->errors(), NoticeKind::Errors);
    for (int blocks = m_program->writeInput(); blocks > 0; --blocks)
        m_writer.notify({NoticeKind::Done});

    if (const Time now = monotonicNow();
        now - m_lastTick >= tick && m_backlog.empty() && m_trace && m_trace->sawSpan()) {
        m_writer.advance(now - m_brief.origin.time_since_epoch());
        m_lastTick = now;
    }
    m_writer.flush();
    if (!m_backlog.empty() && !m_output.writeSome(m_backlog))
        m_output.close();
}

void Collector::tellSwaps(Connection& connection) const
{
    if (connection.unsent.empty() && std::exchange(connection.toldSwaps, m_wantedSwaps) != m_wantedSwaps)
        connection.unsent = Command{std::string{swapVerb}, {m_wantedSwaps->text()}}.encoded();
    if (!connection.unsent.empty() && !connection.socket.sendSome(connection.unsent))
        connection.unsent.clear();
}

void Collector::receive(Connection& connection)
{
    std::string bytes = connection.socket.read();
    try {
        connection.feed.feed(bytes);
    } catch (const InputError& error) {
        m_writer.warn(fmt::format("A process's records could not be read: {}", error.what()));
        bytes.clear();
    }
    if (bytes.empty()) {
        connection.feed.finish(Ending::Cut);
        connection.socket.close();
    }
}

void Collector::forwardOutput(Descriptor& stream, NoticeKind kind)
{
    // A larger piece of one repeated line would pack so well that the reader takes it for a bomb.
    constexpr std::size_t largestPiece = 16'384;
    const std::string text = stream.read();
    if (text.empty())
        stream.close();
    for (std::size_t start = 0; start < text.size(); start += largestPiece)
        m_writer.notify({kind, 0, text.substr(start, largestPiece)});
    if (m_exitedAt && !text.empty()) // A slow viewer must not cost the program its last lines.
        m_exitedAt = monotonicNow();
}

bool Collector::isOver()
{
    const Time now = monotonicNow();
    if (!m_exitedAt && m_program->status())
        m_exitedAt = now;
    // After the status, so that a process which connected just before it ended is still heard.
    while (Descriptor socket = m_listener.accept())
        m_connections.emplace_back(std::move(socket), *m_trace);

    if (m_stoppedAt && (m_connections.empty() || now - *m_stoppedAt > timeToObeyStop))
        endTrace();
    if (!m_exitedAt)
        return false;
    const bool allClosed = m_connections.empty() && !m_program->output() && !m_program->errors();
    const bool waitsForViewer = bytesOf(m_backlog.size()) >= backlogForOutput;
    if (waitsForViewer)
        m_exitedAt = now;
    return allClosed || now - *m_exitedAt > timeForChildren;
}

void Collector::endTrace()
{
    if (!m_trace)
        return;
    for (Connection& connection : m_connections)
        connection.feed.finish(m_stoppedAt ? Ending::Stopped : Ending::Running);
    m_connections.clear();
    m_trace->setCongested(false);
    m_trace->finishGauges();
    const Ending ending = m_exitedAt ? endingAfterExit() : Ending::Stopped;
    if (!m_trace->sawProcess())
        m_writer.warn(
            ending == Ending::Stopped
                ? "The program had not yet used CUDA."
                : "The program never used CUDA, or hid the recorder from it by clearing its environment.");
    else if (!m_trace->sawSpan() && !m_brief.options.keepsAll() && !m_trace->sawFailure())
        m_writer.warn("Nothing ran within the delay, duration or range that was chosen.");
    if (m_trace->sawProcess() && !m_trace->sawFailure())
        m_trace->remarkOnSwaps();
    if (m_trace->sawFailure())
        m_writer.notify({NoticeKind::Failure, recorderFailure});
    if (m_exitedAt && !m_isEndedByUser && m_trace->ending() != Ending::Running && m_trace->lacksCosts()) {
        m_writer.flush();
        sendRest();
        m_trace->measureCosts();
    }
    m_writer.end({.ending = ending});
    m_trace.reset();
}

Ending Collector::endingAfterExit()
{
    const ExitStatus status = *m_program->status();
    if (m_isEndedByUser)
        return Ending::Stopped;
    if (status.shellStatus() != 0)
        m_writer.warn(fmt::format("The program {}.", status.description()));
    if (status.signal != 0 || m_trace->ending() == Ending::Running)
        return Ending::Cut;
    return status.code != 0 ? Ending::Failed : m_trace->ending();
}

void Collector::sendRest()
{
    if (m_output && !m_output.write(std::exchange(m_backlog, {})))
        m_output.close();
}

} // namespace streamscope
