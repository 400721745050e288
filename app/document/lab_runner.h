#pragma once

#include "document/session.h"
#include "lab/lab.h"
#include "lab/pass_history.h"

#include <QObject>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace streamscope {

/// What has become of one request since the last update. Any of the runs may be null.
struct LabUpdate {
    RequestId request = 0;
    RunPtr complete;   ///< The latest pass that ran to its end.
    RunPtr unfinished; ///< A later pass, which is running, or was stopped or failed.
    RunPtr history;    ///< The latest passes in a row, where that was asked for.
    std::optional<RunEnd> end;
    std::vector<TracePtr> passes; ///< The latest of those that ran to their end, `complete` last.
};

/// A Lab for the GUI thread. Passes can come 500 times a second, so it keeps only the newest, prepares them
/// on a thread of its own, and sends the next only once the last has been taken.
class LabRunner final : public QObject {
    Q_OBJECT

public:
    LabRunner();

    void prepare(const RunRequest& request) { m_lab.prepare(request); }
    RequestId start(RunRequest request);
    void stop() { m_lab.stop(); }
    /// Starts or ends keeping LabUpdate::history.
    void keepHistory(bool keep);

    /// One whole pass on the same worker, for a job's thread. It replaces the current request and is sent as
    /// no update. Throws GpuError, Cancelled, or Error where another request replaces it in its turn.
    TracePtr measure(RunRequest request, const std::stop_token& stop);

signals:
    void updated(const streamscope::LabUpdate& update);
    /// What a launcher prints while it connects. Sent from the Lab's thread.
    void chattered(const QString& text);

private:
    struct Mail {
        std::vector<TracePtr> complete;
        TracePtr unfinished;
        std::optional<RunEnd> end;
    };

    void receive(TracePtr trace);
    void receive(const RunEnd& end);
    Mail& mailFor(RequestId request);
    void prepareUpdates(const std::stop_token& stop);
    std::vector<LabUpdate> updatesOf(const std::map<RequestId, Mail>& mail);
    /// Ends these requests as failed, without their passes.
    void giveUp(std::map<RequestId, Mail> mail, const std::string& failure);
    void deliver(const std::vector<LabUpdate>& updates);

    std::mutex m_mutex;
    std::condition_variable_any m_changed;
    std::map<RequestId, Mail> m_mail;
    std::map<RequestId, Mail> m_awaited; ///< By measure().
    std::optional<PassHistory> m_history;
    RequestId m_lastStarted = 0;
    RequestId m_requestWithQuickPasses = 0;
    bool m_isDelivering = false;
    // Last, so that both threads end before what they use.
    std::jthread m_preparer;
    Lab m_lab;
};

} // namespace streamscope
