#pragma once

#include "document/job_queue.h"
#include "document/span_totals.h"
#include "explain/analysis.h"

#include <QTimer>

namespace streamscope {

/// A run, or the part of it that was launched in a measured range.
struct Scope {
    RunPtr whole;
    std::optional<Interval> range;
    RunPtr part;                    ///< `whole` itself where there is no range.
    std::vector<SpanId> idsInWhole; ///< For each of the part's spans. Empty where there is no range.
    Totals totals;                  ///< With the ids of `whole`.

    SpanId inWhole(SpanId span) const { return range ? idsInWhole[indexOf(span)] : span; }
};
using ScopePtr = std::shared_ptr<const Scope>;

struct Insight {
    ScopePtr scope;
    AnalysisPtr ofPart;  ///< The findings.
    AnalysisPtr ofWhole; ///< Why each span was late. Null where the whole is too large to explain unasked.
};

/// Works out, in the background, what the panels say of the run on show. Its results lag behind the subject,
/// by up to a second in Live, so each names the run that it is about.
class Study final : public QObject {
    Q_OBJECT

public:
    /// A larger trace is explained only when the user asks.
    static constexpr std::size_t mostSpansUnasked = 4'000'000;

    enum class State : std::uint8_t { NoRun, Waiting, Working, TooLarge, Failed, Ready };

    Study();

    /// How a subject follows the one before. A later pass leaves the results up until its own are ready.
    enum class Sequel : std::uint8_t { OtherRun, LivePass, LastPass };

    void setSubject(RunPtr run, std::optional<Interval> range, Sequel sequel);
    void explainAnyway();
    /// The fixes to replay together. Empty for no preview.
    void setPreviewed(CauseSet fixes);

    State state() const { return m_state; }
    const QString& failure() const { return m_failure; }
    const ScopePtr& scope() const { return m_scope; }
    const Insight* insight() const { return m_insight ? &*m_insight : nullptr; }
    /// The analysis whose span ids are those of `run`, if there is one yet.
    const Analysis* analysisOf(const Run& run) const;
    CauseSet previewed() const { return m_previewed; }
    /// The predicted run. Null while there is none.
    const RunPtr& preview() const { return m_preview; }

signals:
    void scopeChanged();
    /// The insight or the state.
    void insightChanged();
    void previewChanged();

private:
    void forgetResults(Sequel sequel);
    void begin();
    void explain();
    void predict();
    void setState(State state);
    JobQueue::Failed reportFailure();

    RunPtr m_subject;
    std::optional<Interval> m_range;
    bool m_isStale = false;
    State m_state = State::NoRun;
    QString m_failure;
    ScopePtr m_scope;
    std::optional<Insight> m_insight;
    AnalysisPtr m_whole; ///< Kept while only the range changes.
    CauseSet m_previewed;
    RunPtr m_preview;
    QTimer m_pause;
    JobQueue m_jobs;
    JobQueue m_predictions;
};

/// "device-free, default-stream".
QString causeNames(CauseSet causes);

/// The replay with these fixes, lined up with the run that it comes from. Slow. Throws Cancelled.
RunPtr predictedRun(const Insight& insight, CauseSet fixes, const std::stop_token& stop = {});

} // namespace streamscope
