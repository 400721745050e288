#pragma once

#include "document/figures.h"
#include "document/job_queue.h"
#include "document/session.h"

namespace streamscope {

/// Finds, in the background, the steps of the open runs other than the current one, whose steps the Study
/// finds. It also sets a step of the current run against one of its baseline, as `compare` does.
class PaceFinder final : public QObject {
    Q_OBJECT

public:
    explicit PaceFinder(const Session& session);

    /// Begins whatever is still missing. Quick.
    void follow();
    /// Step with step, or whole with whole. None while that is being worked out, and where only one has
    /// steps.
    std::optional<TimeChange> changeFrom(const RunPtr& baseline, const RunPtr& run, Taken taken) const;
    /// The run's steady pace, for a step as the baseline has it. Null until that is known.
    PacePtr paceBeside(const RunPtr& baseline, const RunPtr& run) const;

signals:
    void found();

private:
    struct Compared {
        std::weak_ptr<const Run> baseline;
        std::weak_ptr<const Run> run;
        PacePtr pace;
    };

    bool findSteps(const RunEntry& entry);
    bool compareSteps();
    void goOn();

    const Session& m_session;
    Compared m_compared;
    bool m_hasFailed = false; ///< For want of memory, so it is tried again only once runs come or go.
    JobQueue m_jobs;
};

} // namespace streamscope
