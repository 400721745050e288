#include "document/record_control.h"

#include "document/qt_text.h"
#include "protocol/program_title.h"
#include "trace/swap_periods.h"

#include <QDateTime>
#include <QDir>
#include <QStandardPaths>

#include <csignal>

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
    m_recording.reset();
    m_jobs.cancel();
    m_mail = {};
    m_hasRung = false;
    m_isActive = true;
    m_passesThrough = request.passesThrough;
    m_hasAskedToEnd = false;
    m_runningOn.reset();
    m_name =
        printable(request.title.empty() ? titleOf(request.words, request.launcher.folder) : request.title);
    if (request.output.empty())
        request.output = fileInCache(request.words.front());
    request.watched = true;
    m_output = request.output;
    m_entry = RunNumber::None;
    m_origin.reset();
    m_request = std::make_shared<const RecordRequest>(request);
    m_swaps = request.options.swaps;
    m_swapState = {};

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
            .onChatter = print,
            .onRemark = [this](std::string_view text) { post([text](Mail& mail) { mail.remark = text; }); },
            .onProgramEnd =
                [this](const RecordEnd& end) { post([&](Mail& mail) { mail.programEnd = end; }); }});
    emit stateChanged();
}

void RecordControl::stop()
{
    if (m_recording)
        m_recording->stop();
}

void RecordControl::endProgram()
{
    if (m_recording)
        m_recording->end(std::exchange(m_hasAskedToEnd, true) ? SIGKILL : SIGTERM);
}

void RecordControl::setSwaps(SwapSet swaps)
{
    m_swaps = swaps;
    if (m_recording)
        m_recording->setSwaps(swaps);
    emit swapsChanged();
}

void RecordControl::noteSwaps(const Trace& trace)
{
    const SwapSet inForce = swapPeriodsOf(trace).back().swaps;
    SwapState state{inForce};
    std::ranges::copy_if(inForce.list(), std::back_inserter(state.idle), [&trace](Swap swap) {
        const SwapUse* use = useOf(trace.info(), swap);
        return use != nullptr && use->acted == 0;
    });
    if (std::exchange(m_swapState, state) != state)
        emit swapsChanged();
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
    if (!std::exchange(m_hasRung, false))
        return;
    const Mail mail = std::exchange(m_mail, {});
    lock.unlock();

    if (!mail.text.empty())
        emit printed(toQt(mail.text));
    if (!mail.remark.empty())
        emit remarked(sentence(mail.remark));
    const auto goOn = [this, end = mail.end, programEnd = mail.programEnd] {
        if (end)
            finish(*end);
        if (programEnd)
            finishProgram(*programEnd);
        QMetaObject::invokeMethod(this, &RecordControl::collect, Qt::QueuedConnection);
    };
    if (!mail.trace || mail.trace->spanCount() == 0) {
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
    noteSwaps(run->trace());
    if (m_entry != RunNumber::None) {
        m_session.change(m_entry, [&run](RunEntry& entry) { entry.run = std::move(run); });
        return;
    }
    m_name = printable(run->trace().info().title); // Only the program's machine can tell its script.
    m_entry = m_session.add(
        {.name = m_name, .run = std::move(run), .path = m_output, .isLive = true, .program = m_request});
    emit stateChanged();
}

void RecordControl::finish(const RecordEnd& end)
{
    m_isActive = false;
    m_runningOn = end.runsOn;
    m_session.change(m_entry, [&end](RunEntry& entry) {
        entry.isLive = false;
        entry.failure = sentence(end.failure);
        if (!end.wroteOutput || !end.fileFault.empty())
            entry.path.clear();
    });
    emit stateChanged();
    emit ended(m_entry, end);
}

void RecordControl::finishProgram(const RecordEnd& end)
{
    m_recording.reset();
    emit stateChanged();
    emit programEnded(end);
}

} // namespace streamscope
