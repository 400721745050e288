#pragma once

#include "document/run.h"
#include "trace/swaps.h"
#include "workload/workload.h"

#include <QObject>

namespace streamscope {

struct RecordRequest;

/// Counts from 1, and is never used again.
enum class RunNumber : int { None = 0 };

/// One line of the list of runs. In Live it is one setting of the knobs, and holds its latest pass.
struct RunEntry {
    struct Setting {
        RunNumber whole = RunNumber::None;
        SwapSet swaps;
    };

    RunNumber number = RunNumber::None;
    QString name;
    /// What its figures come from: the last complete pass, or else what there is.
    RunPtr run;
    RunPtr running;               ///< A later pass, which has not ended.
    RunPtr history;               ///< The passes in a row, for the scrolling view.
    std::vector<TracePtr> passes; ///< The latest complete ones, which a comparison takes its spread from.
    std::optional<Workload> workload;
    std::filesystem::path path;                     ///< Where it was opened from or saved.
    std::vector<std::filesystem::path> mergedPaths; ///< The files that were opened together with `path`.
    bool wasRunHere = false;                        ///< By the lab, as against opened from a file.
    bool isLive = false;                            ///< More passes may come.
    bool isOfLive = false;       ///< Live made it by the way, as against a run that was asked for.
    std::uint64_t lastShown = 0; ///< Greater for one that was on show later.
    QString failure;
    /// For a run that tries a fix: what was predicted for it.
    RunPtr prediction;
    RunNumber predecessor = RunNumber::None;      ///< The run that was on show when this one began.
    std::shared_ptr<const RecordRequest> program; ///< Where this window recorded it.
    std::optional<Setting> setting; ///< For the part of another line's recording that ran under some swaps.

    /// "#3 malloc-free".
    QString title() const;
    /// The lesson or workload file that it comes from. Empty for other traces.
    std::string_view source() const;
    bool isUnsavedMeasurement() const
    {
        return run->provenance() == Provenance::Measured && path.empty() && !setting;
    }
};

/// A caption that has a title() in it, for people who have not seen the list.
QString withoutRunNumbers(QString caption);

inline constexpr std::size_t mostPassesKept = 15;

/// Appends a pass, and lets go of the oldest once they are many or large.
void addPass(std::vector<TracePtr>& passes, TracePtr pass);

/// The runs that are open, and which of them are on show.
class Session final : public QObject {
    Q_OBJECT

public:
    std::span<const RunEntry> entries() const { return m_entries; }
    const RunEntry* find(RunNumber number) const;
    /// As it was when the view was frozen, if it is.
    const RunEntry* current() const { return m_frozen ? &*m_frozen : find(m_current); }
    RunNumber currentNumber() const { return m_current; }
    const RunEntry* pinned() const { return find(m_pinned); }
    /// What the current run's change is reckoned from: the run whose fix it tries, or else the pinned run, or
    /// else its predecessor of the same kind.
    const RunEntry* baseline() const;
    bool isFrozen() const { return m_frozen.has_value(); }

    /// It becomes the current one. `entry.run` must be set.
    RunNumber add(RunEntry entry);
    /// The same, but the current one stays.
    RunNumber addAside(RunEntry entry);
    /// Does nothing for a run that has been removed.
    void change(RunNumber number, const std::function<void(RunEntry&)>& edit);
    void remove(RunNumber number);
    void setCurrent(RunNumber number);
    void setPinned(RunNumber number);
    void setFrozen(bool frozen);

signals:
    /// A run came or went, or another was pinned.
    void listChanged();
    void entryChanged(streamscope::RunNumber number);
    /// Another run is the current one.
    void currentChanged();
    /// Anything about the current or the pinned run. Sent after the others.
    void shownChanged();

private:
    std::vector<RunEntry> m_entries;
    RunNumber m_current = RunNumber::None;
    RunNumber m_pinned = RunNumber::None;
    std::optional<RunEntry> m_frozen;
    int m_lastNumber = 0;
    std::uint64_t m_showings = 0;
};

} // namespace streamscope
