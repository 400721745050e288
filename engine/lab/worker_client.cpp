#include "lab/worker_client.h"

#include "base/quantities.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Leaves time to kill the worker and still be done within a second.
constexpr Duration timeToStop = 700ms;

} // namespace

WorkerClient::WorkerClient(const RunRequest& request, const LabListener& listener, Duration patience)
    : m_listener(listener),
      m_setup(WorkerSetup::of(request)),
      m_launcher(request.launcher),
      m_patience(patience),
      m_reader(listener.onTrace, [this](const Notice& notice) { handle(notice); }),
      m_link(m_launcher, workerProgram, m_setup.arguments(),
             {[this](std::string_view bytes) {
                  m_reader.feed(bytes);
                  m_view.noteChange();
              },
              m_launcher.isRemote() ? listener.onChatter : nullptr})
{
}

bool WorkerClient::suits(const RunRequest& request) const
{
    return m_setup == WorkerSetup::of(request) && m_launcher == request.launcher;
}

void WorkerClient::start(RequestId id, const RunRequest& request)
{
    m_link.send(
        Order{id, request.workload, request.watched, request.repeat, request.mapsBlocks}.command().encoded());
    m_order = {id, request.watched, !request.workload.knobs.iterations};
}

bool WorkerClient::settle()
{
    if (!isIdle()) {
        m_link.send(Command{std::string{stopVerb}}.encoded());
        m_stopDeadline = monotonicNow() + timeToStop;
    }
    while (!isIdle()) {
        if (!pump(nullptr))
            return false;
    }
    return true;
}

bool WorkerClient::pump(const Doorbell* doorbell)
{
    bool open = false;
    try {
        open = m_link.pump(std::min<Duration>(m_view.timeUntilDue().value_or(50ms), 50ms), doorbell);
    } catch (const InputError& error) {
        m_failure = m_link.hasAnswered()
                        ? fmt::format("version mismatch with {}: {}", workerProgram, error.what())
                        : error.what();
    }

    if (m_failure) {
        abandon(Ending::Failed, *m_failure);
    } else if (m_stopDeadline && (!open || monotonicNow() > *m_stopDeadline)) {
        abandon(Ending::Stopped, {});
    } else if (!open) {
        abandon(Ending::Cut, m_link.whyClosed());
    } else if ((m_link.hasAnswered() || !m_launcher.isRemote()) && m_link.silence() > m_patience) {
        abandon(Ending::Cut, fmt::format("{} hung: it said nothing for {}, and was ended", workerProgram,
                                         formatDuration(m_patience)));
    } else {
        showProgress();
        return true;
    }
    return false;
}

void WorkerClient::handle(const Notice& notice)
{
    if (notice.kind == NoticeKind::Ready)
        m_ready = true;
    if (notice.kind == NoticeKind::Failure)
        m_failure = notice.text;
    if (notice.kind == NoticeKind::Done && m_order && m_order->id == notice.request) {
        m_order.reset();
        m_stopDeadline.reset();
        m_listener.onEnd({notice.request});
    }
}

void WorkerClient::showProgress()
{
    const bool watched = !isIdle() && m_order->watched;
    if (const TracePtr trace =
            m_view.snapshotIfDue(watched ? m_reader.openTrace() : nullptr, watched && m_order->endless))
        m_listener.onTrace(trace);
}

void WorkerClient::abandon(Ending ending, const std::string& failure)
{
    if (TraceBuilder* trace = m_reader.openTrace(); trace != nullptr && !failure.empty())
        trace->warn(failure);
    m_reader.finish(ending);
    if (const auto order = std::exchange(m_order, {}))
        m_listener.onEnd({order->id, failure, !failure.empty() && !m_ready});
}

} // namespace streamscope
