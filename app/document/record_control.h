#pragma once

#include "capture/program_recording.h"
#include "document/job_queue.h"
#include "document/session.h"

#include <mutex>

namespace streamscope {

/// Records one program at a time into the session, which holds its latest spans; the file gets them all.
class RecordControl final : public QObject {
    Q_OBJECT

public:
    explicit RecordControl(Session& session);

    /// Only while it is not active. Without an output, it chooses a file in the user's cache folder.
    void start(RecordRequest request);
    void stop();
    bool isActive() const { return m_recording.has_value(); }
    /// The program has been started and has not yet used CUDA.
    bool isWaiting() const { return isActive() && m_entry == RunNumber::None; }
    const std::filesystem::path& output() const { return m_output; }

signals:
    void stateChanged();
    /// What the program or its launcher has printed since the last time.
    void printed(const QString& text);
    /// `entry` is None where nothing was recorded.
    void ended(streamscope::RunNumber entry, const streamscope::RecordEnd& end);

private:
    /// What the recording's thread has left for this one.
    struct Mail {
        TracePtr trace;
        std::string text;
        std::optional<RecordEnd> end;
    };

    void post(const std::function<void(Mail&)>& write);
    void collect();
    void show(RunPtr run);
    void finish(const RecordEnd& end);

    Session& m_session;
    QString m_name;
    std::filesystem::path m_output;
    RunNumber m_entry = RunNumber::None;
    std::optional<Time> m_origin; ///< Stays as the oldest spans are let go.
    std::mutex m_mutex;
    Mail m_mail;
    bool m_hasRung = false;
    JobQueue m_jobs;
    std::optional<ProgramRecording> m_recording;
};

} // namespace streamscope
