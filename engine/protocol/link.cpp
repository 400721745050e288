#include "protocol/link.h"

#include "base/installation.h"
#include "formats/native/chunks.h"
#include "protocol/worker_protocol.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t lastWordsLength = 1000;

ProcessSpec localSpec(const Launcher& launcher, std::string_view program, std::vector<std::string> arguments)
{
    const std::filesystem::path path = helperPath(program);
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored))
        throw GpuError(missingPart(path));
    arguments.insert(arguments.begin(), std::filesystem::absolute(path).string());
    // It stays in our process group, since a recorded program may need the terminal. Ctrl-C is ours to act
    // on.
    return {.words = std::move(arguments),
            .folder = launcher.folder,
            .environment = launcher.environment,
            .blockedSignals = {SIGINT, SIGQUIT}};
}

/// Leaves a reader on a pipe. A launcher that writes to a closed one gets SIGPIPE, and srun passes that on.
void discardRest(const Descriptor& pipe)
{
    const Descriptor nowhere{::open("/dev/null", O_WRONLY | O_CLOEXEC)};
    if (pipe && nowhere)
        ChildProcess{{.words = {"cat"},
                      .streams = {pipe.number(), nowhere.number(), nowhere.number()},
                      .ownGroup = true}}
            .letGo();
}

} // namespace

Link::Link(const Launcher& launcher, std::string_view program, std::vector<std::string> arguments,
           Listener listener, std::vector<int> lent)
    : m_launcher(launcher), m_program(program), m_listener(std::move(listener))
{
    arguments.insert(arguments.begin(), protocolArgument());
    try {
        ProcessSpec spec;
        if (launcher.isRemote()) {
            spec.words = splitCommand(launcher.command);
            spec.words.emplace_back("sh");
            // ssh turns to this only without a terminal, as when the window was opened from a menu.
            if (!environmentVariable("SSH_ASKPASS"))
                spec.environment = {{"SSH_ASKPASS", programDirectory() / "streamscope"},
                                    {promptVariable, "1"}};
            // Ctrl-C must not cut the connection. Blocking it is not enough: Go programs unblock it.
            spec.ownGroup = true;
            m_outgoing = startScript(launcher, program, arguments);
        } else {
            spec = localSpec(launcher, program, std::move(arguments));
        }
        Channel input = makeSocketPair();
        Channel output = makePipe();
        Channel errors = makePipe();
        spec.streams = {input.reading.number(), output.writing.number(), errors.writing.number()};
        spec.inherited = std::move(lent);
        m_process.emplace(spec);
        m_input = std::move(input.writing);
        m_output = std::move(output.reading);
        m_errors = std::move(errors.reading);
    } catch (const Error& error) {
        throw GpuError(error.what());
    }
}

Link::~Link()
{
    if (!m_launcher.isRemote() || m_isLetGo)
        return;
    // Killed outright, ssh would leave a password prompt's terminal without echo, and srun its job in the
    // queue.
    m_input.close();
    m_process->signal(SIGTERM);
    m_process->signal(SIGCONT);
    m_process->waitFor(150ms);
}

void Link::letGo()
{
    m_isLetGo = true;
    m_process->letGo();
    m_input.close();
    if (!m_launcher.isRemote() || m_process->waitFor(150ms))
        return;
    discardRest(m_output);
    discardRest(m_errors);
}

void Link::send(std::string_view bytes)
{
    (m_answered || !m_launcher.isRemote() ? m_outgoing : m_heldBack) += bytes;
}

bool Link::pump(Duration timeout, const Doorbell* doorbell)
{
    std::array watches{Watch{m_output.number()}, Watch{m_errors.number()},
                       Watch{m_outgoing.empty() ? -1 : m_input.number(), true},
                       Watch{doorbell != nullptr ? doorbell->descriptor() : -1}};
    waitFor(watches, timeout);
    if (m_launcher.isRemote() && m_process->wantsTerminal())
        m_terminal.emplace(*m_process);
    const auto& [output, errors, input, bell] = watches;
    if (input.ready && !m_input.sendSome(m_outgoing))
        m_outgoing.clear();
    if (errors.ready) {
        const std::string text = m_errors.read();
        if (text.empty())
            m_errors.close();
        noteChatter(text);
    }
    if (output.ready) {
        const std::string bytes = m_output.read();
        if (bytes.empty())
            m_output.close();
        receive(bytes);
        m_lastHeard = monotonicNow();
    }
    return static_cast<bool>(m_output);
}

void Link::receive(std::string_view bytes)
{
    if (m_answered) {
        m_listener.onStream(bytes);
        return;
    }
    m_preamble += bytes;
    refuseCopies();
    const std::size_t start = m_preamble.find(nativeMagic);
    if (start == std::string::npos) {
        // The tail may be the first part of the magic.
        const std::size_t settled = bytes.empty() ? m_preamble.size() : m_preamble.rfind(nativeMagic.front());
        noteChatter(m_preamble.substr(0, settled));
        m_preamble.erase(0, settled);
        return;
    }
    noteChatter(m_preamble.substr(0, start));
    m_answered = true;
    m_terminal.reset();
    m_lastWords.clear();
    m_outgoing += std::exchange(m_heldBack, {});
    m_listener.onStream(std::exchange(m_preamble, {}).substr(start));
}

void Link::refuseCopies() const
{
    const std::size_t at = m_preamble.find(copiesMarker);
    if (at == std::string::npos)
        return;
    const std::string rest = m_preamble.substr(at + copiesMarker.size());
    const std::string refusal =
        fmt::format("the launcher starts {} copies of the command, and only one could be heard",
                    rest.substr(0, rest.find_first_not_of("0123456789")));
    if (m_program != collectorProgram)
        throw InputError(refusal + "; let it start one");
    throw InputError(
        fmt::format("{0}. To record each rank, put it in front: {1} ... streamscope record -o run-%r.sscope "
                    "-- PROGRAM. On one machine this makes one trace: streamscope record -o run.sscope -- "
                    "{1} ... PROGRAM",
                    refusal, m_launcher.name()));
}

void Link::noteChatter(std::string_view text)
{
    m_lastWords += text;
    if (m_lastWords.size() > lastWordsLength)
        m_lastWords.erase(0, m_lastWords.size() - lastWordsLength);
    if (m_listener.onChatter && !text.empty())
        m_listener.onChatter(text);
}

std::string Link::whyClosed()
{
    const std::optional<ExitStatus> status = m_process->waitFor(300ms);
    for (const Time deadline = monotonicNow() + 100ms; m_errors && monotonicNow() < deadline;)
        pump(10ms);

    const std::string ending = status ? status->description() : "closed its output";
    std::string reason;
    if (!m_launcher.isRemote())
        reason = fmt::format("{} {}", m_program, ending);
    else if (m_answered)
        reason = fmt::format("the connection was dropped: '{}' {}", m_launcher.name(), ending);
    else
        reason = fmt::format("'{}' {} before {} answered", m_launcher.name(), ending, m_program);
    const std::string_view words = trimmed(m_lastWords);
    return words.empty() ? reason : fmt::format("{}. It said: {}", reason, validUtf8(words));
}

} // namespace streamscope
