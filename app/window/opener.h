#pragma once

#include "document/job_queue.h"
#include "document/session.h"
#include "document/workload_draft.h"
#include "panels/notice_bar.h"

#include <QFileSystemWatcher>
#include <QTimer>

namespace streamscope {

/// Brings traces, lessons and workload files into the window, in the background and with a message for each
/// fault. It reads an open workload file again whenever that is saved.
class Opener final : public QObject {
    Q_OBJECT

public:
    Opener(Session& session, WorkloadDraft& draft, NoticeBar& notices);

    /// Files, and lessons as "LESSON[:VARIANT]". The ranks of one job open together, and any other trace as a
    /// run by itself. So does the recording of a lesson that is not named alone.
    void open(const QStringList& arguments);
    /// A lesson or a workload file, whatever its extension.
    void openWorkload(const QString& argument);
    /// The bundled recording of the draft's variant. False where it has none.
    bool showLessonTrace();
    bool isLoading() const { return m_traces.isBusy(); }
    /// Forgets a recording that is still being read.
    void cancelLessonTrace() { m_recordings.cancel(); }

signals:
    /// The draft is another lesson or file. Sent before the draft's own signals.
    void aboutToOpenWorkload();
    void traceOpened();
    void warningsRequested();

private:
    struct Loaded;
    /// The names of the lessons whose recordings are among the files.
    using LessonNames = std::map<std::filesystem::path, QString>;

    void openTraces(const std::vector<std::filesystem::path>& paths, const LessonNames& lessons);
    void showProgress();
    void adopt(const Loaded& loaded, const LessonNames& lessons);
    void showCaveats(const QStringList& caveats);
    void watchDraft();
    void reloadDraft();

    Session& m_session;
    WorkloadDraft& m_draft;
    NoticeBar& m_notices;
    QFileSystemWatcher m_watcher;
    QTimer m_settled;
    std::string m_watchedText;
    QTimer m_progressTimer;
    std::atomic<double> m_progress = 0;
    QString m_progressText;
    JobQueue m_recordings;
    JobQueue m_traces;
};

} // namespace streamscope
