#include "document/study.h"

#include "document/qt_text.h"
#include "trace/slicing.h"

namespace streamscope {
namespace {

/// In Live, findings change no faster than they can be read.
constexpr std::chrono::milliseconds livePause{700};

ScopePtr scopeOf(const RunPtr& run, std::optional<Interval> range, const std::stop_token& stop)
{
    Scope scope{.whole = run, .range = range, .part = run};
    if (range) {
        const Arrival arrival =
            run->provenance() == Provenance::Measured ? Arrival::Watched : Arrival::Opened;
        scope.part = makeRun(launchedIn(run->trace(), *range), arrival, stop);
        scope.idsInWhole = spansLaunchedIn(run->trace(), *range);
        scope.totals = totalsOf(*run, scope.idsInWhole, stop);
    } else {
        scope.totals = totalsOf(*run, std::nullopt, stop);
    }
    return std::make_shared<const Scope>(std::move(scope));
}

} // namespace

Study::Study()
{
    m_pause.setSingleShot(true);
    m_pause.setInterval(livePause);
    connect(&m_pause, &QTimer::timeout, this, [this] {
        if (m_isStale && m_jobs.isBusy())
            m_pause.start();
        else if (m_isStale)
            begin();
    });
}

void Study::setSubject(RunPtr run, std::optional<Interval> range, Sequel sequel)
{
    const bool isSameRange = range == m_range;
    if (run == m_subject && isSameRange && (sequel == Sequel::LivePass || !m_isStale))
        return;
    m_subject = std::move(run);
    m_range = range;
    m_isStale = true;
    if (sequel == Sequel::OtherRun || !isSameRange) {
        forgetResults(sequel);
    } else if (sequel == Sequel::LivePass && (m_state != State::Waiting || m_subject->isRunning())) {
        if (!m_pause.isActive())
            m_pause.start();
        return;
    }
    begin();
}

void Study::forgetResults(Sequel sequel)
{
    m_predictions.cancel();
    if (sequel == Sequel::OtherRun) {
        m_previewed = {};
        m_whole = nullptr;
    }
    m_scope = nullptr;
    m_preview = nullptr;
    m_insight.reset();
    m_state = State::Working;
    emit scopeChanged();
    emit previewChanged();
}

void Study::begin()
{
    m_jobs.cancel();
    m_isStale = false;
    if (!m_subject) {
        setState(State::NoRun);
        return;
    }
    if (!m_insight)
        setState(m_subject->isRunning() && m_subject->isLabRun() ? State::Waiting : State::Working);
    m_jobs.add(
        [run = m_subject, range = m_range](const std::stop_token& stop) { return scopeOf(run, range, stop); },
        [this](ScopePtr scope) {
            m_scope = std::move(scope);
            emit scopeChanged();
            if (m_scope->part->trace().spanCount() > mostSpansUnasked)
                setState(State::TooLarge);
            else if (!m_scope->whole->isRunning() || !m_scope->whole->isLabRun())
                explain();
        },
        reportFailure());
}

void Study::explainAnyway()
{
    if (m_state == State::TooLarge) {
        setState(State::Working);
        explain();
    }
}

void Study::explain()
{
    const auto work = [scope = m_scope, known = m_whole](const std::stop_token& stop) {
        const auto analysisOf = [&](const Run& run) {
            const bool isKnown = known && known->trace() == run.sharedTrace();
            return isKnown ? known : std::make_shared<const Analysis>(run.sharedTrace(), nullptr, stop);
        };
        Insight insight{scope, analysisOf(*scope->part)};
        if (!scope->range)
            insight.ofWhole = insight.ofPart;
        else if (known || scope->whole->trace().spanCount() <= mostSpansUnasked)
            insight.ofWhole = analysisOf(*scope->whole);
        return insight;
    };
    m_jobs.add(
        work,
        [this](Insight insight) {
            m_insight = std::move(insight);
            m_whole = m_insight->ofWhole;
            setState(State::Ready);
            predict();
        },
        reportFailure());
}

const Analysis* Study::analysisOf(const Run& run) const
{
    return m_insight && m_insight->scope->whole.get() == &run ? m_insight->ofWhole.get() : nullptr;
}

void Study::setPreviewed(CauseSet fixes)
{
    m_previewed = fixes;
    m_preview = nullptr;
    emit previewChanged();
    predict();
}

void Study::predict()
{
    m_predictions.cancel();
    if (!m_insight || m_previewed.empty())
        return;
    const auto work = [insight = *m_insight, fixes = m_previewed](const std::stop_token& stop) {
        return predictedRun(insight, fixes, stop);
    };
    m_predictions.add(
        work,
        [this](RunPtr run) {
            m_preview = std::move(run);
            emit previewChanged();
        },
        reportFailure());
}

void Study::setState(State state)
{
    m_state = state;
    emit insightChanged();
}

JobQueue::Failed Study::reportFailure()
{
    return [this](const QString& message) {
        m_failure = message;
        m_insight.reset();
        setState(State::Failed);
    };
}

QString causeNames(CauseSet causes)
{
    QStringList names;
    for (const Cause cause : causes.list())
        names << toQt(nameOf(cause));
    return names.join(", ");
}

RunPtr predictedRun(const Insight& insight, CauseSet fixes, const std::stop_token& stop)
{
    return std::make_shared<const Run>(insight.ofPart->predictTrace(fixes, stop), Arrival::Opened,
                                       insight.scope->whole->origin(), stop);
}

} // namespace streamscope
