#include "document/pace_finder.h"

namespace streamscope {

PaceFinder::PaceFinder(const Session& session) : m_session(session)
{
    connect(&session, &Session::listChanged, this, [this] {
        m_jobs.cancel();
        m_hasFailed = false;
        // A run that has been added is about to become the current one.
        QMetaObject::invokeMethod(this, &PaceFinder::follow, Qt::QueuedConnection);
    });
}

void PaceFinder::follow()
{
    if (m_jobs.isBusy() || m_hasFailed)
        return;
    const RunEntry* baseline = m_session.baseline();
    if ((baseline != nullptr && findSteps(*baseline)) || compareSteps())
        return;
    for (const RunEntry& entry : m_session.entries()) {
        if (findSteps(entry))
            return;
    }
}

bool PaceFinder::findSteps(const RunEntry& entry)
{
    if (entry.isLive || entry.number == m_session.currentNumber() || entry.run->pace())
        return false;
    m_jobs.add([run = entry.run](const std::stop_token& stop) { return run->findPace(stop); },
               [this](const PacePtr&) { goOn(); }, [this](const QString&) { m_hasFailed = true; });
    return true;
}

bool PaceFinder::compareSteps()
{
    const RunEntry* baseline = m_session.baseline();
    const RunEntry* entry = m_session.current();
    if (baseline == nullptr || baseline->isLive || entry->isLive || !baseline->run->steps() ||
        !entry->run->steps() || changeFrom(baseline->run, entry->run, Taken::SteadySteps))
        return false;
    m_jobs.add(
        [before = baseline->run, run = entry->run](const std::stop_token& stop) {
            return Compared{before, run,
                            matchedPace(run->trace(), run->pace(), before->trace(), *before->pace(), stop)};
        },
        [this](Compared compared) {
            m_compared = std::move(compared);
            goOn();
        },
        [this](const QString&) { m_hasFailed = true; });
    return true;
}

void PaceFinder::goOn()
{
    follow();
    emit found();
}

std::optional<TimeChange> PaceFinder::changeFrom(const RunPtr& baseline, const RunPtr& run, Taken taken) const
{
    const auto isWhole = [taken](const Run& one) {
        return taken == Taken::Whole || (one.pace() && !one.steps());
    };
    if (isWhole(*baseline) && isWhole(*run))
        return TimeChange{.before = baseline->statistics().wall, .now = run->statistics().wall};
    const PacePtr matched = paceBeside(baseline, run);
    return matched ? std::optional{TimeChange{.before = baseline->pace()->time(), .now = matched->time()}}
                   : std::nullopt;
}

PacePtr PaceFinder::paceBeside(const RunPtr& baseline, const RunPtr& run) const
{
    return m_compared.baseline.lock() == baseline && m_compared.run.lock() == run ? m_compared.pace : nullptr;
}

} // namespace streamscope
