#include "document/lab_control.h"

#include "document/qt_text.h"

namespace streamscope {

LabControl::LabControl(Session& session, WorkloadDraft& draft, Bytes budget)
    : m_session(session), m_draft(draft), m_budget(budget)
{
    connect(&m_runner, &LabRunner::updated, this, &LabControl::receive);
    connect(&draft, &WorkloadDraft::edited, this, [this] {
        if (m_isLive)
            start(1, nullptr);
    });
}

void LabControl::setOptions(const LabOptions& options)
{
    const LabOptions before = std::exchange(m_options, options);
    if (m_isLive && before != options)
        start(1, nullptr);
    if (before.launcher != options.launcher || (!m_diagnosis && !m_doctor.isBusy())) {
        m_diagnosis.reset();
        m_doctor.cancel();
        const auto adopt = [this](Diagnosis diagnosis) {
            m_diagnosis = std::move(diagnosis);
            // A launcher may be a batch system, which should not hold a GPU for a user who only reads.
            if (m_diagnosis->canRunOnGpu() && !m_options.launcher.isRemote())
                m_runner.prepare(request());
            emit diagnosed();
            emit stateChanged();
        };
        m_doctor.add(
            [launcher = options.launcher](const std::stop_token& stop) { return diagnose(launcher, stop); },
            adopt,
            [adopt](const QString& failure) {
                adopt({.checks = {{"worker", false, failure.toStdString()}}});
            });
    }
    emit stateChanged();
}

RunRequest LabControl::request() const
{
    return {.workload = m_draft.workload(),
            .backend = m_options.backend,
            .timing = m_options.timing,
            .watched = true,
            .launcher = m_options.launcher,
            .profile = m_options.profile};
}

void LabControl::run(int passes)
{
    m_isLive = false;
    start(passes, nullptr);
}

void LabControl::tryFix(Workload workload, RunPtr prediction)
{
    m_draft.setWorkload(std::move(workload));
    // Live, or running again when a knob changes, may have started it in answer to that edit.
    if (isActive() && m_requests.at(m_latest).workload == m_draft.workload())
        m_requests.at(m_latest).prediction = std::move(prediction);
    else
        start(1, std::move(prediction));
}

void LabControl::setLive(bool live)
{
    if (live == m_isLive)
        return;
    m_isLive = live;
    if (live)
        start(1, nullptr);
    else
        stop();
}

void LabControl::stop()
{
    m_isLive = false;
    if (isActive())
        m_runner.stop();
    emit stateChanged();
}

void LabControl::start(int passes, RunPtr prediction)
{
    RunRequest next = request();
    next.repeat = m_isLive || passes > 1;
    m_latest = m_runner.start(std::move(next));
    m_requests[m_latest] = {.workload = m_draft.workload(),
                            .options = m_options,
                            .name = m_draft.name(),
                            .isLive = m_isLive,
                            .stopsAfter = passes > 1 ? passes : 0,
                            .prediction = std::move(prediction)};
    emit stateChanged();
}

void LabControl::receive(const LabUpdate& update)
{
    const auto found = m_requests.find(update.request);
    if (found == m_requests.end())
        return;
    Request& request = found->second;
    const RunPtr& pass = update.complete ? update.complete : update.unfinished;
    if (request.entry == RunNumber::None && pass && (update.complete || pass->trace().spanCount() > 0)) {
        request.entry = entryFor(request, pass);
        emit stateChanged();
    }
    file(update, request.entry);
    if (update.complete)
        noteWarnings(*update.complete);
    if (request.stopsAfter > 0 && update.complete && update.request == m_latest &&
        std::cmp_greater_equal(update.complete->info().pass + 1, request.stopsAfter)) {
        request.stopsAfter = 0;
        m_runner.stop();
    }
    if (!update.end)
        return;

    const RunNumber entry = request.entry;
    // A knob that was turned through this setting cut it short before it could show anything.
    if (const RunEntry* passed = m_session.find(entry);
        passed != nullptr && passed->isOfLive && update.request != m_latest && passed->passes.empty() &&
        passed->failure.isEmpty() && passed != m_session.pinned() &&
        passed->run->length() < std::chrono::seconds{1})
        m_session.remove(entry);
    if (update.request == m_latest) {
        m_latest = 0;
        m_isLive = false;
    }
    m_requests.erase(update.request);
    emit stateChanged();
    emit ended(entry, sentence(update.end->failure));
    makeRoom();
}

RunNumber LabControl::entryFor(const Request& request, const RunPtr& firstPass)
{
    const RunNumber before = m_session.currentNumber();
    m_session.change(before, [](RunEntry& entry) { entry.history = nullptr; });

    std::erase_if(m_liveSettings, [this](const Request& earlier) {
        const RunEntry* entry = m_session.find(earlier.entry);
        return entry == nullptr || entry == m_session.pinned() || !entry->path.empty();
    });
    const auto same = std::ranges::find_if(m_liveSettings, [&](const Request& earlier) {
        return request.isLive && earlier.workload == request.workload && earlier.options == request.options &&
               m_session.find(earlier.entry)->run->provenance() == firstPass->provenance();
    });
    if (same != m_liveSettings.end()) {
        const RunNumber number = same->entry;
        m_session.change(number, [&](RunEntry& entry) {
            entry.failure.clear();
            entry.prediction = request.prediction;
            entry.predecessor = before == number ? entry.predecessor : before;
        });
        m_session.setFrozen(false);
        m_session.setCurrent(number);
        return number;
    }
    const RunNumber number = m_session.add({.name = request.name,
                                            .run = firstPass,
                                            .workload = request.workload,
                                            .wasRunHere = true,
                                            .isLive = true,
                                            .isOfLive = request.isLive,
                                            .prediction = request.prediction,
                                            .predecessor = before});
    if (request.isLive)
        m_liveSettings.push_back({.workload = request.workload, .options = request.options, .entry = number});
    return number;
}

void LabControl::file(const LabUpdate& update, RunNumber number)
{
    m_session.change(number, [&update](RunEntry& entry) {
        if (update.complete) {
            entry.run = update.complete;
            entry.running = nullptr;
        }
        if (update.unfinished && entry.run->trace().outcome().ending != Ending::Complete)
            entry.run = update.unfinished;
        else if (update.unfinished)
            entry.running = update.unfinished;
        for (const TracePtr& pass : update.passes)
            addPass(entry.passes, pass);
        if (update.history)
            entry.history = update.history;
        entry.isLive = !update.end;
        if (update.end) {
            entry.running = nullptr;
            entry.failure = sentence(update.end->failure);
        }
    });
}

void LabControl::makeRoom()
{
    if (keepWithin(m_budget, m_session) > 0 && !std::exchange(m_hasRemovedRuns, true))
        emit warned(
            "The runs have filled their " + toQt(m_budget) +
            ", so those not shown for longest are leaving the table. Keep or save those that you need.");
}

void LabControl::noteWarnings(const Run& run)
{
    const auto warnings = run.trace().warnings();
    for (const std::string& warning : warnings) {
        if (std::ranges::find(m_warnings, warning) == m_warnings.end())
            emit warned(sentence(warning));
    }
    m_warnings.assign(warnings.begin(), warnings.end());
}

} // namespace streamscope
