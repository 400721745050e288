#pragma once

#include "document/job_queue.h"
#include "document/lab_runner.h"
#include "document/run_budget.h"
#include "document/workload_draft.h"
#include "protocol/doctor.h"

namespace streamscope {

/// Where and how workloads run.
struct LabOptions {
    Backend backend = Backend::Auto;
    Timing timing = Timing::Cupti;
    Launcher launcher;
    std::string profile; ///< The model's. Empty for the usual one.

    friend bool operator==(const LabOptions&, const LabOptions&) = default;
};

/// Run, Live and Stop: runs the draft, follows its edits, and files each pass in the session.
class LabControl final : public QObject {
    Q_OBJECT

public:
    LabControl(Session& session, WorkloadDraft& draft, Bytes budget = keptRunsBudget);

    const LabOptions& options() const { return m_options; }
    /// Looks for the GPU, the first time and for a new launcher. Live goes on under the new options.
    void setOptions(const LabOptions& options);
    /// What was found where the options lead. None while that is being asked.
    const std::optional<Diagnosis>& diagnosis() const { return m_diagnosis; }
    RunRequest request() const;
    LabRunner& runner() { return m_runner; }

    /// One entry in the session, of this many passes.
    void run(int passes = 1);
    /// Makes `workload` the draft and runs it, to be shown above `prediction`.
    void tryFix(Workload workload, RunPtr prediction);
    void setLive(bool live);
    void stop();

    bool isActive() const { return m_latest != 0; }
    bool isLive() const { return m_isLive; }
    /// Nothing has come yet of the latest request.
    bool isStarting() const { return isActive() && m_requests.at(m_latest).entry == RunNumber::None; }

signals:
    void stateChanged();
    void diagnosed();
    /// Each warning of a pass, when the passes before did not have it, and that runs no longer fit.
    void warned(const QString& text);
    /// `entry` is None where no pass began, and `failure` is empty where nothing failed.
    void ended(streamscope::RunNumber entry, const QString& failure);

private:
    struct Request {
        Workload workload;
        LabOptions options;
        QString name;
        bool isLive = false;
        int stopsAfter = 0; ///< This many passes. 0 where it ends by itself or is live.
        RunPtr prediction;
        RunNumber entry = RunNumber::None;
    };

    void start(int passes, RunPtr prediction);
    void receive(const LabUpdate& update);
    RunNumber entryFor(const Request& request, const RunPtr& firstPass);
    void file(const LabUpdate& update, RunNumber number);
    void makeRoom();
    void noteWarnings(const Run& run);

    Session& m_session;
    WorkloadDraft& m_draft;
    Bytes m_budget;
    bool m_hasRemovedRuns = false;
    LabOptions m_options;
    std::optional<Diagnosis> m_diagnosis;
    std::map<RequestId, Request> m_requests; ///< Those that have not ended.
    std::vector<Request> m_liveSettings; ///< Live takes up a setting's entry again when it comes back to it.
    RequestId m_latest = 0;
    bool m_isLive = false;
    std::vector<std::string> m_warnings;
    JobQueue m_doctor;
    LabRunner m_runner;
};

} // namespace streamscope
