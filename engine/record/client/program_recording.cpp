#include "record/client/program_recording.h"

#include "formats/output_rule.h"
#include "protocol/link.h"
#include "protocol/signals.h"
#include "protocol/worker_protocol.h"
#include "record/client/recording_intake.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A collector that is silent for this long after Stop is not waited for.
constexpr Duration timeToStop = 900ms;
/// Of the program's input. More would only fill the collector's memory while the program is not reading.
constexpr int mostBlocksUnderway = 16;

/// A copy of one of this process's standard streams. A closed one stands for an empty one.
Descriptor standardStream(int number)
{
    Descriptor copy{::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    return copy ? std::move(copy) : Descriptor{::open("/dev/null", O_RDWR | O_CLOEXEC)};
}

} // namespace

std::vector<std::filesystem::path> filesNamedIn(const RecordRequest& request)
{
    std::vector<std::filesystem::path> inputs;
    for (const std::string& word : request.words) {
        const std::filesystem::path file = std::filesystem::path{request.launcher.folder} / word;
        if (std::error_code ignored; std::filesystem::is_regular_file(file, ignored))
            inputs.push_back(file);
    }
    return inputs;
}

void checkRequest(const RecordRequest& request)
{
    if (request.words.empty())
        throw InputError("no program was given");
    if (request.output.empty())
        return;
    checkOutput(request.output, OutputKind::Recording, filesNamedIn(request));
    TraceJournal::checkIsFree(request.output);
}

class ProgramRecording::Viewer {
public:
    Viewer(RecordRequest request, RecordListener listener)
        : m_request(std::move(request)),
          m_listener(std::move(listener)),
          m_intake(m_request, m_listener, [this](const Notice& notice) { handle(notice); })
    {
        if (m_request.passesThrough) {
            m_streams = {standardStream(STDIN_FILENO), standardStream(STDOUT_FILENO),
                         standardStream(STDERR_FILENO)};
            m_relay.emplace(m_doorbell);
        } else if (m_request.input >= 0) {
            m_streams[0] = standardStream(m_request.input);
        }
        m_thread = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    }

    void stop()
    {
        m_wantsStop = true;
        m_doorbell.ring();
    }
    void end(int signal)
    {
        m_endingSignal = signal;
        m_doorbell.ring();
    }
    void setSwaps(SwapSet swaps)
    {
        m_wantedSwaps = swaps;
        m_doorbell.ring();
    }

private:
    /// On this machine the program gets the streams themselves, so that a terminal stays a terminal.
    bool lendsStreams() const { return m_request.passesThrough && !m_request.launcher.isRemote(); }

    void run(const std::stop_token& leave)
    {
        blockSignals(std::array{SIGPIPE, SIGXFSZ}); // They become errors of the writes that raise them.
        const std::stop_callback wake{leave, [this] { stop(); }};
        try {
            connect();
            attend(leave);
        } catch (const std::exception& error) {
            m_end.failure = error.what();
            m_end.badRequest = m_end.badRequest || dynamic_cast<const InputError*>(&error) != nullptr;
        }
        m_end.runsOn.reset();
        if (!m_hasTraceEnded)
            endTrace();
        hangUp();
        m_relay.reset();
        if (m_listener.onProgramEnd && (m_end.exitStatus || !m_end.failure.empty() || !m_program))
            m_listener.onProgramEnd(m_end);
    }

    void hangUp() noexcept
    try {
        // Once it has its order, the collector may have a program whose output it must go on reading.
        if (m_link && m_link->hasAnswered())
            m_link->letGo();
        m_link.reset();
    } catch (const Error&) {
        m_link.reset();
    }

    void connect()
    {
        checkRequest(m_request);
        std::vector<int> lent;
        if (lendsStreams())
            lent = {m_streams[0].number(), m_streams[1].number(), m_streams[2].number()};
        std::vector<std::string> arguments;
        std::ranges::transform(lent, std::back_inserter(arguments),
                               [](int number) { return std::to_string(number); });
        m_link.emplace(
            m_request.launcher, collectorProgram, arguments,
            Link::Listener{[this](std::string_view bytes) { m_intake.feed(bytes); }, m_listener.onChatter},
            lent);
        if (lendsStreams())
            m_streams = {};
    }

    void attend(const std::stop_token& leave)
    {
        while (!m_end.exitStatus &&
               !(m_hasTraceEnded && leave.stop_requested() && !m_request.passesThrough)) {
            m_doorbell.clear();
            // Until the collector has answered, there is no program to spare.
            if ((m_wantsStop || m_endingSignal != 0) && !m_link->hasAnswered())
                return;
            if (m_link->hasAnswered())
                sendWishes();
            relaySignals();
            relayInput();
            if (!m_link->pump(m_intake.timeUntilDue(), &m_doorbell) && !m_end.exitStatus)
                throw GpuError(m_link->whyClosed());
            m_intake.attend();
            if (m_stoppedAt && !m_hasTraceEnded && !m_end.exitStatus &&
                (m_intake.hasEnded() ||
                 std::min(m_link->silence(), monotonicNow() - *m_stoppedAt) > timeToStop)) {
                m_end.runsOn = m_program.value_or(RunningProgram{});
                endTrace();
            }
        }
    }

    void sendWishes()
    {
        if (!std::exchange(m_hasOrdered, true)) {
            m_link->send(
                RecordOrder{m_request.options, m_request.words, m_request.title}.command().encoded());
            if (!m_request.passesThrough && m_request.input < 0)
                sendInput({});
        }
        if (const SwapSet wanted = m_wantedSwaps; std::exchange(m_sentSwaps, wanted) != wanted)
            m_link->send(Command{std::string{swapVerb}, {wanted.text()}}.encoded());
        if (m_wantsStop && !m_stoppedAt) {
            m_link->send(Command{std::string{stopVerb}}.encoded());
            m_stoppedAt = monotonicNow();
        }
        if (const int signal = m_endingSignal.exchange(0))
            m_link->send(Command{std::string{endVerb}, {std::to_string(signal)}}.encoded());
    }

    void endTrace()
    {
        m_hasTraceEnded = true;
        try {
            m_intake.finish(m_end);
        } catch (const std::bad_alloc&) {
            m_end.fileFault = "this machine ran out of memory before the trace was closed";
        }
        m_listener.onEnd(m_end);
    }

    void relaySignals()
    {
        for (const auto [number, fromTerminal] :
             m_relay ? m_relay->take() : std::vector<SignalRelay::Caught>{}) {
            if (!m_link->hasAnswered())
                throw GpuError("interrupted before the program had started");
            if (!(fromTerminal && lendsStreams() && m_program))
                m_link->send(Command{std::string{signalVerb}, {std::to_string(number)}}.encoded());
        }
    }

    /// Not before the program runs: until then the launcher may be reading a password from the same terminal.
    void relayInput()
    {
        Descriptor& input = m_streams[0];
        while (m_program && input && m_blocksUnderway < mostBlocksUnderway) {
            std::array watches{Watch{input.number()}};
            waitFor(watches, {});
            if (!watches[0].ready)
                return;
            const std::string bytes = input.read();
            sendInput(bytes);
            if (bytes.empty())
                input.close();
        }
    }

    void sendInput(const std::string& bytes)
    {
        m_link->send(Command{std::string{inputVerb}, {bytes}}.encoded());
        ++m_blocksUnderway;
    }

    void passOutput(std::string_view text, bool isError)
    {
        if (m_request.passesThrough && !m_streams[isError ? 2 : 1].write(text))
            m_link->send(Command{std::string{signalVerb}, {std::to_string(SIGPIPE)}}.encoded());
        else if (!m_request.passesThrough && m_listener.onOutput)
            m_listener.onOutput(text, isError);
    }

    void handle(const Notice& notice)
    {
        switch (notice.kind) {
        case NoticeKind::Ready:
            m_program = {ProcessId{notice.request}, notice.text};
            if (m_listener.onStart)
                m_listener.onStart();
            break;
        case NoticeKind::Done: --m_blocksUnderway; break;
        case NoticeKind::Output:
        case NoticeKind::Errors: passOutput(notice.text, notice.kind == NoticeKind::Errors); break;
        case NoticeKind::Exit: m_end.exitStatus = static_cast<int>(notice.request); break;
        case NoticeKind::Failure:
            if (notice.request == recorderFailure) {
                m_end.recorderFailed = true;
                break;
            }
            m_end.badRequest = notice.request == badRequestFailure;
            throw GpuError(notice.text);
        case NoticeKind::Heartbeat: break;
        }
    }

    RecordRequest m_request;
    RecordListener m_listener;
    RecordingIntake m_intake;
    Doorbell m_doorbell;
    std::optional<SignalRelay> m_relay;
    std::array<Descriptor, 3> m_streams;
    std::optional<Link> m_link;
    RecordEnd m_end;
    std::optional<RunningProgram> m_program;
    bool m_hasOrdered = false;
    std::optional<Time> m_stoppedAt;
    bool m_hasTraceEnded = false;
    std::atomic<bool> m_wantsStop = false;
    std::atomic<int> m_endingSignal = 0;
    std::atomic<SwapSet> m_wantedSwaps = m_request.options.swaps;
    SwapSet m_sentSwaps = m_request.options.swaps;
    int m_blocksUnderway = 0;
    std::jthread m_thread;
};

ProgramRecording::ProgramRecording(RecordRequest request, RecordListener listener)
    : m_viewer(std::make_unique<Viewer>(std::move(request), std::move(listener)))
{
}

ProgramRecording::~ProgramRecording() = default;

void ProgramRecording::stop()
{
    m_viewer->stop();
}

void ProgramRecording::end(int signal)
{
    m_viewer->end(signal);
}

void ProgramRecording::setSwaps(SwapSet swaps)
{
    m_viewer->setSwaps(swaps);
}

} // namespace streamscope
