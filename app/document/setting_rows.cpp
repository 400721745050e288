#include "document/setting_rows.h"

#include "document/qt_text.h"
#include "record/client/program_recording.h"
#include "steps/settings.h"
#include "trace/swap_periods.h"

namespace streamscope {
namespace {

constexpr std::chrono::milliseconds pauseBetweenRounds{400};

std::size_t stepCountOf(const StepsPtr& steps)
{
    return steps ? steps->steady.size() : 0;
}

} // namespace

SettingRows::SettingRows(Session& session) : m_session(session)
{
    m_pause.setSingleShot(true);
    m_pause.setInterval(pauseBetweenRounds);
    connect(&m_pause, &QTimer::timeout, this, &SettingRows::follow);
    connect(&session, &Session::listChanged, this, &SettingRows::schedule);
    connect(&session, &Session::entryChanged, this, &SettingRows::schedule);
}

void SettingRows::schedule()
{
    if (!m_pause.isActive())
        m_pause.start();
}

void SettingRows::follow()
{
    if (m_jobs.isBusy()) {
        schedule();
        return;
    }
    std::erase_if(m_studied,
                  [this](const auto& studied) { return m_session.find(studied.first) == nullptr; });
    for (const RunEntry& entry : m_session.entries()) {
        if (!hasSettings(entry) || std::exchange(m_studied[entry.number], entry.run).lock() == entry.run)
            continue;
        std::map<SwapSet, std::size_t> known;
        for (const RunEntry& row : m_session.entries()) {
            if (row.setting && row.setting->whole == entry.number)
                known[row.setting->swaps] = stepCountOf(row.run->steps());
        }
        const auto work = [whole = entry.run, known](const std::stop_token& stop) {
            const Trace& trace = whole->trace();
            const Arrival arrival =
                whole->provenance() == Provenance::Measured ? Arrival::Watched : Arrival::Opened;
            const SwapSet inForce = swapPeriodsOf(trace).back().swaps;
            std::vector<Row> rows;
            for (const SwapSet swaps : settingsOf(trace)) {
                const StepsPtr steps = stepsUnder(trace, swaps, {}, stop);
                const auto earlier = known.find(swaps);
                // What the view still holds of an earlier setting only shrinks.
                const bool isNews = earlier == known.end()
                                        ? steps || !whole->isRunning()
                                        : stepCountOf(steps) > earlier->second || (steps && swaps == inForce);
                if (isNews)
                    rows.push_back({swaps, std::make_shared<const Run>(partUnder(trace, swaps, steps),
                                                                       arrival, std::nullopt, stop, steps)});
            }
            return rows;
        };
        m_jobs.add(
            work,
            [this, number = entry.number](const std::vector<Row>& rows) {
                for (const Row& row : rows)
                    show(number, row);
            },
            // For want of memory. The recording itself is on show all the same.
            [](const QString&) {});
    }
}

void SettingRows::show(RunNumber whole, const Row& row)
{
    const RunEntry* recording = m_session.find(whole);
    if (const RunEntry* known = rowOfSetting(m_session, whole, row.swaps)) {
        m_session.change(known->number, [&row](RunEntry& entry) { entry.run = row.run; });
    } else if (recording != nullptr) {
        const RunEntry* written = rowOfSetting(m_session, whole, {});
        m_session.addAside({.name = toQt(row.swaps.label()) + " · " + recording->name,
                            .run = row.run,
                            .predecessor = written != nullptr ? written->number : RunNumber::None,
                            .program = recording->program,
                            .setting = RunEntry::Setting{whole, row.swaps}});
    }
}

bool hasSettings(const RunEntry& entry)
{
    const Trace& trace = entry.run->trace();
    // A live view may have let the other settings go.
    const bool mayHaveMore =
        entry.program && entry.program->options.swapsMayChange && (entry.isLive || trace.evictedSpans() > 0);
    return !entry.setting && (mayHaveMore || settingsOf(trace).size() > 1);
}

const RunEntry* rowOfSetting(const Session& session, RunNumber whole, SwapSet swaps)
{
    const auto entries = session.entries();
    const auto found = std::ranges::find_if(entries, [&](const RunEntry& entry) {
        return entry.setting && entry.setting->whole == whole && entry.setting->swaps == swaps;
    });
    return found == entries.end() ? nullptr : &*found;
}

} // namespace streamscope
