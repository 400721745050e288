#pragma once

#include "document/job_queue.h"
#include "document/session.h"

#include <QTimer>

namespace streamscope {

/// Gives each setting of a recording whose swaps could change a line of its own in the session. That line
/// keeps its steps when a live view lets them go.
class SettingRows final : public QObject {
public:
    explicit SettingRows(Session& session);

private:
    struct Row {
        SwapSet swaps;
        RunPtr run;
    };

    void schedule();
    void follow();
    void show(RunNumber whole, const Row& row);

    Session& m_session;
    std::map<RunNumber, std::weak_ptr<const Run>> m_studied;
    QTimer m_pause;
    JobQueue m_jobs;
};

/// Whether it is such a recording.
bool hasSettings(const RunEntry& entry);
/// Null where that recording has no line for the setting.
const RunEntry* rowOfSetting(const Session& session, RunNumber whole, SwapSet swaps);

} // namespace streamscope
