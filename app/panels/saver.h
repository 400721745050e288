#pragma once

#include "document/job_queue.h"
#include "document/session.h"
#include "export/poster.h"
#include "panels/file_dialogs.h"
#include "panels/notice_bar.h"

namespace streamscope {

/// Asks where a run, a picture or a report should go, and writes it in the background. A failure gets a
/// message. Like Cancel, it leaves any earlier file as it was. The output rule holds whatever the user has
/// answered to the file dialog, since some desktops add the extension only after they have asked.
class Saver final : public QObject {
public:
    Saver(Session& session, NoticeBar& notices, QWidget& window);

    void saveRun();
    /// Every measured run that is not yet saved, into one folder. `saved` is called only if all could be.
    void saveMeasuredRuns(std::function<void()> saved);
    void exportPicture(Poster view, const QString& name);
    void copyPicture(const Poster& poster);
    /// Chrome-trace JSON or CSV.
    void exportData(const TracePtr& trace, const QString& name);
    void exportReport(const RunPtr& run, Taken taken, Poster picture, const QString& name);

    using MakeBytes = std::function<std::string(const std::stop_token&)>;
    /// `make` runs elsewhere, so it must own what it reads.
    void write(const std::filesystem::path& path, MakeBytes make, std::function<void()> written = {});
    /// Asks where, for a small thing. `make` runs on this thread once the file is chosen, and may throw
    /// InputError.
    void exportBytes(const QString& title, const QString& name, const QList<FileKind>& kinds,
                     std::function<std::string(const std::filesystem::path&)> make);
    void saveAs(const RunEntry& entry, const std::filesystem::path& path, const std::function<void()>& saved);
    /// Waits for what is being written.
    void finish() { m_jobs.finish(); }

private:
    using Writer = std::function<void(const std::stop_token&)>;

    /// Runs `writer` elsewhere, and says how it went.
    void start(const std::filesystem::path& path, Writer writer, std::function<void()> written = {});

    Session& m_session;
    NoticeBar& m_notices;
    QWidget& m_window;
    JobQueue m_jobs;
};

} // namespace streamscope
