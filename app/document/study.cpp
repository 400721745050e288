#include "document/study.h"

namespace streamscope {
namespace {

/// In Live, findings change no faster than they can be read.
constexpr std::chrono::milliseconds livePause{700};

ScopePtr withTotals(Scope scope, const std::stop_token& stop)
{
    std::optional<std::span<const SpanId>> spans;
    if (scope.range || scope.steps)
        spans = scope.idsInWhole;
    scope.totals = totalsOf(*scope.whole, spans, stop, scope.steps ? scope.steps->rangeName : "");
    return std::make_shared<const Scope>(std::move(scope));
}

/// When the calls of start-up were made, if `span` is or was launched by one of them.
std::optional<Interval> startUpAround(const Run& run, SpanId span)
{
    const Trace& trace = run.trace();
    const StepsPtr steps = run.steps();
    const SpanId issuer = trace.callOf(span) == SpanId::None ? span : trace.callOf(span);
    if (!steps)
        return std::nullopt;
    const Interval startUp{trace.extent().start, steps->issuedBy(trace.lane(issuer).process).start};
    return startUp.contains(trace.start(issuer)) ? std::optional{startUp} : std::nullopt;
}

std::size_t spansDuring(const Trace& trace, Interval time)
{
    std::size_t count = 0;
    for (std::size_t lane = 0; lane < trace.catalog().lanes().size(); ++lane) {
        for (const Row& row : trace.rows(static_cast<LaneId>(lane)))
            count += trace.spansIn(row, time).size();
    }
    return count;
}

} // namespace

Study::Study(std::size_t mostUnasked) : m_mostUnasked(mostUnasked)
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
    // Its pace may be on show already, though the job that found it has yet to report.
    if (m_subject && m_subject->pace())
        m_paced = m_subject;
    m_subject = std::move(run);
    m_range = range;
    m_isStale = true;
    if (sequel == Sequel::OtherRun) {
        m_asides.cancel();
        m_aside = {};
        m_unranged.reset();
        m_paced = nullptr;
        m_explainsStartUp = false;
    }
    if (sequel == Sequel::OtherRun || !isSameRange) {
        forgetResults();
    } else if (sequel == Sequel::LivePass && (m_state != State::Waiting || m_subject->isRunning())) {
        if (!m_pause.isActive())
            m_pause.start();
        return;
    }
    begin();
}

void Study::setTaken(Taken taken)
{
    if (std::exchange(m_taken, taken) == taken)
        return;
    forgetResults();
    begin();
}

void Study::forgetResults()
{
    m_predictions.cancel();
    // Another scope numbers its sites anew.
    m_previewed = {};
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
    if (m_paced != m_subject && !m_subject->isLabRun()) {
        m_jobs.add([run = m_subject](const std::stop_token& stop) { return run->findPace(stop); },
                   [this, run = m_subject](const PacePtr&) {
                       m_paced = run;
                       emit pacedChanged();
                   },
                   reportFailure());
    }
    m_jobs.add(
        [run = m_subject, range = m_range, taken = m_taken](const std::stop_token& stop) {
            return withTotals(scopeOf(run, range, taken, stop), stop);
        },
        [this](ScopePtr scope) {
            m_scope = std::move(scope);
            emit scopeChanged();
            if (m_scope->spanCount() > m_mostUnasked)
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
    const auto work = [scope = m_scope, known = m_unranged](const std::stop_token& stop) {
        const bool isKnown =
            known && known->scope->part == scope->part && known->scope->steps == scope->steps;
        return isKnown ? Insight{scope, known->ofPart, known->lacks} : insightInto(scope, stop);
    };
    m_jobs.add(
        work,
        [this](Insight insight) {
            // In Live, start-up's findings stay up until the next are ready.
            if (m_insight && insight.scope->steps &&
                hasStartUp(insight.scope->whole->trace(), *insight.scope->steps))
                insight.startUp = m_insight->startUp;
            if (!insight.scope->range)
                m_unranged = insight;
            m_insight = std::move(insight);
            setState(State::Ready);
            explainStartUp();
            predict();
        },
        reportFailure());
}

void Study::setExplainsStartUp(bool explains)
{
    m_explainsStartUp = explains;
    if (m_insight && !m_insight->startUp)
        explainStartUp();
    emit insightChanged();
}

void Study::explainStartUp()
{
    if (!m_explainsStartUp || !m_insight)
        return;
    const ScopePtr scope = m_insight->scope;
    if (!scope->steps || !hasStartUp(scope->whole->trace(), *scope->steps))
        return;
    m_jobs.add(
        [scope](const std::stop_token& stop) {
            return std::make_shared<const Explanation>(
                streamscope::explainStartUp(scope->whole->trace(), scope->steps, stop));
        },
        [this, scope](std::shared_ptr<const Explanation> startUp) {
            if (m_insight && m_insight->scope == scope)
                m_insight->startUp = std::move(startUp);
            emit insightChanged();
        },
        reportFailure());
}

std::optional<Lateness> Study::whyLate(const Run& run, SpanId span) const
{
    const auto ask = [&](const std::optional<Insight>& insight) {
        return insight && insight->scope->whole.get() == &run ? insight->whyLate(span) : std::nullopt;
    };
    for (const std::optional<Insight>* insight : {&m_unranged, &m_aside.insight}) {
        if (std::optional<Lateness> lateness = ask(*insight))
            return lateness;
    }
    // A range comes last, since it knows nothing of the work before it.
    return run.trace().spanCount() > m_mostUnasked ? ask(m_insight) : std::nullopt;
}

bool Study::lookInto(const Run& run, SpanId span)
{
    if (!m_insight || m_insight->scope->whole.get() != &run)
        return false;
    std::optional<Interval> range;
    if (run.trace().spanCount() > m_mostUnasked) {
        range = startUpAround(run, span);
        if (!range || spansDuring(run.trace(), *range) > m_mostUnasked)
            return false;
    }
    if (m_aside.run.get() == &run && m_aside.range == range)
        return m_asides.isBusy();
    m_asides.cancel();
    m_aside = {m_insight->scope->whole, range};
    m_asides.add(
        [whole = m_aside.run, range](const std::stop_token& stop) {
            return insightInto(std::make_shared<const Scope>(scopeOf(whole, range, Taken::Whole, stop)),
                               stop);
        },
        [this](Insight insight) {
            m_aside.insight = std::move(insight);
            emit lookedInto();
        },
        [this](const QString&) { emit lookedInto(); });
    return true;
}

void Study::setPreviewed(const Fixes& fixes)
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

} // namespace streamscope
