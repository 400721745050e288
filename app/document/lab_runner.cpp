#include "document/lab_runner.h"

#include "base/stopping.h"
#include "document/qt_text.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr Duration framePeriod = 16ms;
/// Passes this quick are shown only whole, which is steadier and hardly later.
constexpr Duration quickPass = 35ms;

RunPtr watched(const TracePtr& trace)
{
    return trace ? makeRun(trace, Arrival::Watched) : nullptr;
}

} // namespace

LabRunner::LabRunner()
    : m_preparer([this](const std::stop_token& stop) { prepareUpdates(stop); }),
      m_lab({.onTrace = [this](TracePtr trace) { receive(std::move(trace)); },
             .onEnd = [this](const RunEnd& end) { receive(end); },
             .onChatter = [this](std::string_view text) { emit chattered(toQt(text)); }})
{
}

RequestId LabRunner::start(RunRequest request)
{
    const std::scoped_lock lock{m_mutex};
    return m_lastStarted = m_lab.start(std::move(request));
}

void LabRunner::keepHistory(bool keep)
{
    const std::scoped_lock lock{m_mutex};
    if (keep != m_history.has_value())
        m_history = keep ? std::optional{PassHistory{}} : std::nullopt;
}

TracePtr LabRunner::measure(RunRequest request, const std::stop_token& stop)
{
    request.watched = request.repeat = false;
    std::unique_lock lock{m_mutex};
    throwIfStopped(stop);
    const RequestId id = m_lastStarted = m_lab.start(std::move(request));
    const auto hasEnded = [&mail = m_awaited[id]] { return mail.end.has_value(); };
    if (!m_changed.wait(lock, stop, hasEnded)) {
        if (id == m_lastStarted)
            m_lab.stop();
        m_changed.wait(lock, hasEnded);
    }
    const Mail mail = std::move(m_awaited.extract(id).mapped());
    throwIfStopped(stop);
    if (!mail.end->failure.empty())
        throw GpuError(mail.end->failure);
    if (mail.complete.empty())
        throw Error("another run took the GPU before this one had ended");
    return mail.complete.back();
}

LabRunner::Mail& LabRunner::mailFor(RequestId request)
{
    return (m_awaited.contains(request) ? m_awaited : m_mail)[request];
}

void LabRunner::receive(TracePtr trace)
{
    const RequestId request = trace->info().request;
    const Ending ending = trace->outcome().ending;
    const Duration length = trace->extent().length();
    const std::scoped_lock lock{m_mutex};
    if (m_history && !m_awaited.contains(request))
        m_history->add(trace);
    if (ending == Ending::Complete) {
        m_requestWithQuickPasses = length < quickPass ? request : 0;
        Mail& mail = mailFor(request);
        mail.unfinished = nullptr;
        addPass(mail.complete, std::move(trace));
    } else if (ending != Ending::Running || request != m_requestWithQuickPasses || length >= quickPass) {
        mailFor(request).unfinished = std::move(trace);
    }
    m_changed.notify_all();
}

void LabRunner::receive(const RunEnd& end)
{
    const std::scoped_lock lock{m_mutex};
    mailFor(end.request).end = end;
    m_changed.notify_all();
}

void LabRunner::prepareUpdates(const std::stop_token& stop)
{
    std::unique_lock lock{m_mutex};
    while (m_changed.wait(lock, stop, [this] { return !m_mail.empty() && !m_isDelivering; }) &&
           !stop.stop_requested()) {
        const auto nextFrame = std::chrono::steady_clock::now() + framePeriod;
        std::map<RequestId, Mail> mail = std::exchange(m_mail, {});
        m_isDelivering = true;
        lock.unlock();

        try {
            QMetaObject::invokeMethod(
                this, [this, updates = updatesOf(mail)] { deliver(updates); }, Qt::QueuedConnection);
        } catch (const std::bad_alloc&) {
            giveUp(std::move(mail), "this machine has too little memory to show the run");
        } catch (const std::exception& error) {
            giveUp(std::move(mail), std::string{"cannot show the run: "} + error.what());
        }

        lock.lock();
        m_changed.wait_until(lock, stop, nextFrame, [] { return false; });
    }
}

std::vector<LabUpdate> LabRunner::updatesOf(const std::map<RequestId, Mail>& mail)
{
    std::unique_lock lock{m_mutex};
    const std::optional<PassHistory> history = m_history;
    lock.unlock();

    std::vector<LabUpdate> updates;
    updates.reserve(mail.size());
    for (const auto& [request, news] : mail) {
        updates.push_back({.request = request,
                           .complete = news.complete.empty() ? nullptr : watched(news.complete.back()),
                           .unfinished = watched(news.unfinished),
                           .end = news.end,
                           .passes = news.complete});
    }
    if (history && !history->empty())
        updates.back().history = std::make_shared<const Run>(history->joined(), Arrival::Watched, Time{});
    return updates;
}

void LabRunner::giveUp(std::map<RequestId, Mail> mail, const std::string& failure)
{
    // The passes are freed first, since reporting the failure needs memory too.
    for (auto& [request, news] : mail)
        news = {};
    std::vector<LabUpdate> updates;
    updates.reserve(mail.size());
    for (const auto& [request, news] : mail)
        updates.push_back({.request = request, .end = RunEnd{request, failure}});
    const auto stopAndTell = [this, updates] {
        std::unique_lock lock{m_mutex};
        if (updates.back().request == m_lastStarted)
            m_lab.stop();
        lock.unlock();
        deliver(updates);
    };
    QMetaObject::invokeMethod(this, stopAndTell, Qt::QueuedConnection);
}

void LabRunner::deliver(const std::vector<LabUpdate>& updates)
{
    for (const LabUpdate& update : updates)
        emit updated(update);
    const std::scoped_lock lock{m_mutex};
    m_isDelivering = false;
    m_changed.notify_all();
}

} // namespace streamscope
