#include "window/opener.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "formats/trace_file.h"
#include "panels/file_dialogs.h"
#include "workload/lessons.h"

#include <QFileInfo>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr Bytes largestWorkload = mebibyte;

bool hasExtension(const QString& name, const char* extension)
{
    return QFileInfo{name}.suffix().compare(QLatin1String{extension}, Qt::CaseInsensitive) == 0;
}

/// What a lesson's or workload file's argument names, and the variant.
std::pair<QString, std::string> splitVariant(const QString& argument)
{
    const qsizetype colon = argument.lastIndexOf(':');
    if (colon < 0 || QFileInfo{argument}.isFile())
        return {argument, {}};
    return {argument.left(colon), argument.mid(colon + 1).toStdString()};
}

bool isLesson(const QString& subject)
{
    if (QFileInfo{subject}.isDir())
        return std::ranges::count(lessons(), subject.toStdString(), &WorkloadFile::id) > 0;
    return !QFileInfo{subject}.isFile() && !subject.contains('/') && !subject.contains('.');
}

QString nameOf(const std::vector<std::filesystem::path>& paths)
{
    const QString first = printable(paths.front().filename().string());
    return paths.size() == 1 ? first : QString{"%1 and %2 more"}.arg(first).arg(paths.size() - 1);
}

} // namespace

struct Opener::Loaded {
    std::vector<std::pair<std::vector<std::filesystem::path>, RunPtr>> runs;
    QStringList faults;
};

Opener::Opener(Session& session, WorkloadDraft& draft, NoticeBar& notices)
    : m_session(session), m_draft(draft), m_notices(notices)
{
    m_progressTimer.setInterval(100ms);
    connect(&m_progressTimer, &QTimer::timeout, this, &Opener::showProgress);
    // An editor saves in several steps, and often by replacing the file, which only its folder sees.
    m_settled.setSingleShot(true);
    m_settled.setInterval(150ms);
    connect(&m_watcher, &QFileSystemWatcher::fileChanged, &m_settled, qOverload<>(&QTimer::start));
    connect(&m_watcher, &QFileSystemWatcher::directoryChanged, &m_settled, qOverload<>(&QTimer::start));
    connect(&m_settled, &QTimer::timeout, this, &Opener::reloadDraft);
}

void Opener::open(const QStringList& arguments)
{
    // A fault or a warning is about what was opened before, and a fault would hide this one's progress.
    if (m_notices.severity() != Severity::Info)
        m_notices.clear();
    std::vector<std::filesystem::path> traces;
    LessonNames lessons;
    for (const QString& argument : arguments) {
        const QString subject = splitVariant(argument).first;
        if (hasExtension(subject, "toml") || (isLesson(subject) && arguments.size() == 1)) {
            openWorkload(argument);
        } else if (isLesson(subject)) {
            try {
                lessons[traces.emplace_back(resolveTracePath(argument.toStdString()))] = argument;
            } catch (const InputError& error) {
                m_notices.postError(sentence(error.what()));
            }
        } else {
            traces.push_back(toPath(argument));
        }
    }
    if (!traces.empty())
        openTraces(traces, lessons);
}

void Opener::openWorkload(const QString& argument)
{
    const auto [subject, variant] = splitVariant(argument);
    try {
        const std::filesystem::path path =
            isLesson(subject) ? "" : toPath(QFileInfo{subject}.absoluteFilePath());
        WorkloadFile file = path.empty() ? lessonNamed(subject.toStdString()) : loadWorkloadFile(path);
        file.variant(variant); // Throws for an unknown one, before anything has changed.
        if (!path.empty()) {
            m_watchedText = readFile(path, largestWorkload);
            rememberFile(path);
        }
        emit aboutToOpenWorkload();
        m_draft.openFile(std::move(file), path, variant);
        watchDraft();
    } catch (const InputError& error) {
        m_notices.postError(sentence(error.what()));
    }
}

bool Opener::showLessonTrace()
{
    m_recordings.cancel();
    const Variant* variant = m_draft.variant();
    if (!m_draft.isLesson() || variant == nullptr)
        return false;
    const std::filesystem::path path = lessonTracePath(m_draft.file().id, variant->name);
    const RunNumber before = m_session.currentNumber();
    const auto entries = m_session.entries();
    if (const auto known = std::ranges::find(entries, path, &RunEntry::path); known != entries.end()) {
        if (known->number != before)
            m_session.change(known->number, [before](RunEntry& entry) { entry.predecessor = before; });
        m_session.setCurrent(known->number);
        return true;
    }
    if (!QFileInfo::exists(fromPath(path)))
        return false;
    const RunEntry entry{
        .name = m_draft.name(), .workload = variant->workload, .path = path, .predecessor = before};
    m_recordings.add([path](const std::stop_token&) { return makeRun(openTrace(path), Arrival::Opened); },
                     [this, entry](RunPtr run) {
                         RunEntry filled = entry;
                         filled.run = std::move(run);
                         m_session.add(std::move(filled));
                     },
                     [this](const QString& failure) { m_notices.postError(failure); });
    return true;
}

void Opener::openTraces(const std::vector<std::filesystem::path>& paths, const LessonNames& lessons)
{
    const auto load = [this, paths](const std::stop_token& stop) {
        const LoadControl control{.progress = [this](double fraction) { m_progress = fraction; },
                                  .stop = stop};
        m_progress = 0;
        Loaded loaded;
        const auto noteFault = [&loaded](const std::string& fault) { loaded.faults << sentence(fault); };
        for (OpenedRun& run : openRuns(paths, control, noteFault)) {
            control.reach(-1);
            loaded.runs.emplace_back(run.paths, makeRun(std::move(run.trace), Arrival::Opened, stop));
        }
        return loaded;
    };
    m_progressText = "Opening " + nameOf(paths) + "…";
    m_progressTimer.start();
    m_traces.add(
        load, [this, lessons](const Loaded& loaded) { adopt(loaded, lessons); },
        [this](const QString& failure) { m_notices.postError(failure); });
}

void Opener::showProgress()
{
    if (!m_traces.isBusy()) {
        m_progressTimer.stop();
        return;
    }
    // An earlier file's fault stays up.
    if (m_notices.text() != m_progressText && m_notices.severity() != Severity::Error)
        m_notices.post({Severity::Info, m_progressText, "Cancel", [this] { m_traces.cancel(); }});
    if (m_notices.text() == m_progressText)
        m_notices.setProgress(m_progress);
}

void Opener::adopt(const Loaded& loaded, const LessonNames& lessons)
{
    m_notices.withdraw(m_progressText);
    std::vector<RunNumber> added;
    for (const auto& [paths, run] : loaded.runs) {
        m_recordings.cancel();
        const auto lesson = lessons.find(paths.front());
        if (paths.size() == 1 && lesson == lessons.end())
            rememberFile(paths.front());
        added.push_back(m_session.add({.name = lesson == lessons.end() ? nameOf(paths) : lesson->second,
                                       .run = run,
                                       .workload = workloadOf(run->info()),
                                       .path = paths.front(),
                                       .mergedPaths = {paths.begin() + 1, paths.end()}}));
    }
    // Two runs that are opened together are there to be compared.
    if (added.size() == 2 && m_session.pinned() == nullptr)
        m_session.setPinned(added.front());
    if (!added.empty())
        emit traceOpened();
    if (const qsizetype count = loaded.faults.size(); count > 0)
        m_notices.postError(loaded.faults.front() +
                            (count > 1 ? QString{" In all, %1 files did not open."}.arg(count) : QString{}));
    else if (m_notices.severity() != Severity::Error)
        showCaveats(loaded.runs.back().second->caveats());
}

void Opener::showCaveats(const QStringList& caveats)
{
    if (caveats.size() == 1)
        m_notices.post({Severity::Warning, caveats.front()});
    else if (!caveats.isEmpty())
        m_notices.post({Severity::Warning, caveats.front(), QString{"Show all %1"}.arg(caveats.size()),
                        [this] { emit warningsRequested(); }});
}

void Opener::watchDraft()
{
    if (const QStringList watched = m_watcher.files() + m_watcher.directories(); !watched.isEmpty())
        m_watcher.removePaths(watched);
    if (!m_draft.path().empty())
        m_watcher.addPaths({fromPath(m_draft.path()), fromPath(m_draft.path().parent_path())});
}

void Opener::reloadDraft()
{
    const std::filesystem::path path = m_draft.path();
    if (path.empty() || !QFileInfo::exists(fromPath(path)))
        return;
    watchDraft();
    try {
        const std::string text = readFile(path, largestWorkload);
        if (std::exchange(m_watchedText, text) == text)
            return;
        WorkloadFile file = loadWorkloadFile(path);
        const Variant* shown = m_draft.variant();
        const bool staysOnVariant =
            shown && std::ranges::count(file.variants, shown->name, &Variant::name) > 0;
        const std::string variant = staysOnVariant ? shown->name : "";
        m_draft.openFile(std::move(file), path, variant);
        m_notices.postBriefly("Read " + fromPath(path.filename()) + " again.");
    } catch (const InputError& error) {
        m_notices.postError(sentence(error.what()) +
                            " The knobs stay as they were until the file is mended.");
    }
}

} // namespace streamscope
