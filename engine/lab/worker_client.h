#pragma once

#include "formats/native/record_reader.h"
#include "lab/lab.h"
#include "protocol/link.h"
#include "protocol/live_view.h"
#include "protocol/worker_protocol.h"

namespace streamscope {

/// One worker process, from its start to its end, as seen from the Lab's thread.
class WorkerClient {
public:
    /// Throws GpuError.
    WorkerClient(const RunRequest& request, const LabListener& listener, Duration patience);

    bool suits(const RunRequest& request) const;
    bool isIdle() const { return !m_order; }
    /// Only while it is idle.
    void start(RequestId id, const RunRequest& request);
    /// Asks it to stop and waits until it has, or has had its time. False if it is then of no further use.
    bool settle();

    /// Handles what it says for a short while. False once it has died, failed, hung or ignored a stop: its
    /// request has then ended.
    bool pump(const Doorbell* doorbell);

private:
    struct Sent {
        RequestId id = 0;
        bool watched = false;
        bool endless = false;
    };

    void handle(const Notice& notice);
    void showProgress();
    void abandon(Ending ending, const std::string& failure);

    const LabListener& m_listener;
    WorkerSetup m_setup;
    Launcher m_launcher;
    Duration m_patience;
    RecordReader m_reader;
    Link m_link;
    LiveView m_view;
    std::optional<Sent> m_order;
    std::optional<Time> m_stopDeadline;
    std::optional<std::string> m_failure;
    bool m_ready = false;
};

} // namespace streamscope
