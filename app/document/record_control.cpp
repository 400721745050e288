#include "document/record_control.h"

#include "document/qt_text.h"

#include <QDateTime>
#include <QDir>
#include <QStandardPaths>

namespace streamscope {
namespace {

/// A program can print faster than any window can show.
constexpr std::size_t mostTextAtOnce = 1U << 16U;

std::filesystem::path fileInCache(const std::string& program)
{
    const QDir folder{QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) +
                      "/streamscope"};
    folder.mkpath(".");
    return toPath(folder.filePath(fromPath(std::filesystem::path{program}.stem()) +
                                  QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss-zzz") + ".sscope"));
}

} // namespace

RecordControl::RecordControl(Session& session) : m_session(session) {}

void RecordControl::start(RecordRequest request)
{
    std::vector<std::string> words = request.words;
    words.front() = std::filesystem::path{words.front()}.filename();
    m_name = printable(joinCommand(words));
    if (request.output.empty())
        request.output = fileInCache(words.front());
    request.watched = true;
    m_output = request.output;
    m_entry = RunNumber::None;
    m_origin.reset();

    const auto print = [this](std::string_view text) {
        post([text](Mail& mail) {
            mail.text += text;
            if (mail.text.size() > 2 * mostTextAtOnce)
                mail.text.replace(0, mail.text.size() - mostTextAtOnce, "\n…\n");
        });
    };
    m_recording.emplace(
        std::move(request),
        RecordListener{
            .onTrace = [this](TracePtr trace) { post([&](Mail& mail) { mail.trace = std::move(trace); }); },
            .onEnd = [this](const RecordEnd& end) { post([&](Mail& mail) { mail.end = end; }); },
            .onOutput = [print](std::string_view text, bool) { print(text); },
            .onChatter = print});
    emit stateChanged();
}

void RecordControl::stop()
{
    if (m_recording)
        m_recording->stop();
}

void RecordControl::post(const std::function<void(Mail&)>& write)
{
    const std::scoped_lock lock{m_mutex};
    write(m_mail);
    if (!std::exchange(m_hasRung, true))
        QMetaObject::invokeMethod(this, &RecordControl::collect, Qt::QueuedConnection);
}

void RecordControl::collect()
{
    // The job collects again when it is done.
    if (m_jobs.isBusy())
        return;
    std::unique_lock lock{m_mutex};
    const Mail mail = std::exchange(m_mail, {});
    m_hasRung = false;
    lock.unlock();

    if (!mail.text.empty())
        emit printed(toQt(mail.text));
    const auto goOn = [this, end = mail.end] { end ? finish(*end) : collect(); };
    if (!mail.trace || mail.trace->spanCount() == 0) {
        if (mail.end)
            goOn();
        return;
    }
    // A whole recording counts from its first span, as it does when its file is opened.
    if (!m_origin || mail.trace->evictedSpans() == 0)
        m_origin = mail.trace->extent().start;
    m_jobs.add(
        [trace = mail.trace, origin = m_origin](const std::stop_token& stop) {
            return std::make_shared<const Run>(trace, Arrival::Watched, origin, stop);
        },
        [this, goOn](RunPtr run) {
            show(std::move(run));
            goOn();
        },
        // Only this frame is lost: the file has its spans, and the next frame may succeed.
        [goOn](const QString&) { goOn(); });
}

void RecordControl::show(RunPtr run)
{
    if (m_entry != RunNumber::None) {
        m_session.change(m_entry, [&run](RunEntry& entry) { entry.run = std::move(run); });
        return;
    }
    m_entry = m_session.add({.name = m_name, .run = std::move(run), .path = m_output, .isLive = true});
    emit stateChanged();
}

void RecordControl::finish(const RecordEnd& end)
{
    m_recording.reset();
    m_session.change(m_entry, [&end](RunEntry& entry) {
        entry.isLive = false;
        entry.failure = sentence(end.failure);
        if (!end.wroteOutput)
            entry.path.clear();
    });
    emit stateChanged();
    emit ended(m_entry, end);
}

} // namespace streamscope
