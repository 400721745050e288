#include "capture/program_recording.h"

#include "capture/link.h"
#include "capture/recording_intake.h"
#include "capture/signals.h"
#include "capture/worker_protocol.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <thread>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// The collector kills the program well before this.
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

class ProgramRecording::Viewer {
public:
    Viewer(RecordRequest request, RecordListener listener)
        : m_request(std::move(request)),
          m_listener(std::move(listener)),
          m_intake(m_request, m_listener.onTrace, [this](const Notice& notice) { handle(notice); })
    {
        if (m_request.passesThrough) {
            m_streams = {standardStream(STDIN_FILENO), standardStream(STDOUT_FILENO),
                         standardStream(STDERR_FILENO)};
            m_relay.emplace(m_doorbell);
        }
        m_thread = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    }

    void stop() { m_thread.request_stop(); }

private:
    /// On this machine the program gets the streams themselves, so that a terminal stays a terminal.
    bool lendsStreams() const { return m_request.passesThrough && !m_request.launcher.isRemote(); }

    void run(const std::stop_token& stop)
    {
        blockSignals(std::array{SIGPIPE, SIGXFSZ}); // They become errors of the writes that raise them.
        const std::stop_callback wake{stop, [this] { m_doorbell.ring(); }};
        try {
            connect();
            attend(stop);
        } catch (const std::exception& error) {
            m_end.failure = error.what();
            m_end.badRequest = m_end.badRequest || dynamic_cast<const InputError*>(&error) != nullptr;
        }
        m_link.reset();
        m_intake.finish(m_end);
        m_relay.reset();
        m_listener.onEnd(m_end);
    }

    void connect()
    {
        if (m_request.words.empty())
            throw InputError("no program was given");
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
        m_link->send(RecordOrder{m_request.options, m_request.words}.command().encoded());
        if (!m_request.passesThrough)
            sendInput({});
        if (!m_request.passesThrough || lendsStreams())
            m_streams = {};
    }

    void attend(const std::stop_token& stop)
    {
        std::optional<Time> deadline;
        while (!m_end.exitStatus) {
            m_doorbell.clear();
            if (stop.stop_requested() && !deadline) {
                m_link->send(Command{std::string{stopVerb}}.encoded());
                deadline = monotonicNow() + (m_link->hasAnswered() ? timeToStop : 0ms);
            }
            if (deadline && monotonicNow() >= *deadline)
                return;
            relaySignals();
            relayInput();
            if (!m_link->pump(m_intake.timeUntilDue(), &m_doorbell) && !m_end.exitStatus)
                throw GpuError(m_link->whyClosed());
            m_intake.attend();
        }
    }

    void relaySignals()
    {
        for (const auto [number, fromTerminal] :
             m_relay ? m_relay->take() : std::vector<SignalRelay::Caught>{}) {
            if (!m_link->hasAnswered() && m_request.launcher.isRemote())
                throw GpuError(fmt::format("interrupted while waiting for '{}'", m_request.launcher.command));
            if (!(fromTerminal && lendsStreams() && m_started))
                m_link->send(Command{std::string{signalVerb}, {std::to_string(number)}}.encoded());
        }
    }

    /// Not before the program runs: until then the launcher may be reading a password from the same terminal.
    void relayInput()
    {
        Descriptor& input = m_streams[0];
        while (m_started && input && m_blocksUnderway < mostBlocksUnderway) {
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
        case NoticeKind::Ready: m_started = true; break;
        case NoticeKind::Done: --m_blocksUnderway; break;
        case NoticeKind::Output:
        case NoticeKind::Errors: passOutput(notice.text, notice.kind == NoticeKind::Errors); break;
        case NoticeKind::Exit: m_end.exitStatus = static_cast<int>(notice.request); break;
        case NoticeKind::Failure:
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
    bool m_started = false;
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

} // namespace streamscope
