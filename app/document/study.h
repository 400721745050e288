#pragma once

#include "document/insight.h"
#include "document/job_queue.h"

#include <QTimer>

namespace streamscope {

/// Works out, in the background, what the panels say of the run on show. Its results lag behind the subject,
/// by up to a second in Live, so each names the run that it is about.
class Study final : public QObject {
    Q_OBJECT

public:
    /// More are explained only when the user asks.
    static constexpr std::size_t mostSpansUnasked = 4'000'000;

    enum class State : std::uint8_t { NoRun, Waiting, Working, TooLarge, Failed, Ready };

    explicit Study(std::size_t mostUnasked = mostSpansUnasked);

    /// How a subject follows the one before. A later pass leaves the results up until its own are ready.
    enum class Sequel : std::uint8_t { OtherRun, LivePass, LastPass };

    void setSubject(RunPtr run, std::optional<Interval> range, Sequel sequel);
    void setTaken(Taken taken);
    void explainAnyway();
    /// Adds start-up's findings to the insight, for as long as this run is the subject.
    void setExplainsStartUp(bool explains);
    /// The fixes to replay together. Empty for no preview.
    void setPreviewed(const Fixes& fixes);

    Taken taken() const { return m_taken; }
    State state() const { return m_state; }
    const QString& failure() const { return m_failure; }
    /// The subject, or an earlier pass of it, whose pace has been found. Null while there is none.
    const RunPtr& paced() const { return m_paced; }
    const ScopePtr& scope() const { return m_scope; }
    const Insight* insight() const { return m_insight ? &*m_insight : nullptr; }
    bool explainsStartUp() const { return m_explainsStartUp; }
    const Fixes& previewed() const { return m_previewed; }
    /// The predicted run. Null while there is none.
    const RunPtr& preview() const { return m_preview; }

    /// None where no analysis so far covers that span of `run`.
    std::optional<Lateness> whyLate(const Run& run, SpanId span) const;
    /// Begins an analysis that does. False where that would be too large, or the findings have yet to come.
    bool lookInto(const Run& run, SpanId span);

signals:
    void pacedChanged();
    void scopeChanged();
    /// The insight or the state.
    void insightChanged();
    void previewChanged();
    /// What lookInto() began has ended.
    void lookedInto();

private:
    /// An analysis of spans outside the scope.
    struct Aside {
        RunPtr run;
        std::optional<Interval> range;
        std::optional<Insight> insight; ///< None while it is being made, or if that failed.
    };

    void forgetResults();
    void begin();
    void explain();
    void explainStartUp();
    void predict();
    void setState(State state);
    JobQueue::Failed reportFailure();

    std::size_t m_mostUnasked;
    RunPtr m_subject;
    std::optional<Interval> m_range;
    Taken m_taken = Taken::SteadySteps;
    bool m_isStale = false;
    bool m_explainsStartUp = false;
    State m_state = State::NoRun;
    QString m_failure;
    RunPtr m_paced;
    ScopePtr m_scope;
    std::optional<Insight> m_insight;
    std::optional<Insight> m_unranged; ///< Kept while only the range changes.
    Aside m_aside;
    Fixes m_previewed;
    RunPtr m_preview;
    QTimer m_pause;
    JobQueue m_jobs;
    JobQueue m_predictions;
    JobQueue m_asides;
};

} // namespace streamscope
