#include "panels/runs_table.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "document/setting_rows.h"
#include "panels/table_view.h"

#include <QTimer>

namespace streamscope {
namespace {

QString stateOf(const Session& session, const RunEntry& entry)
{
    QStringList words;
    const Ending ending = entry.run->trace().outcome().ending;
    if (session.pinned() == &entry)
        words << "kept";
    if (entry.isLive)
        words << "running";
    else if (!entry.failure.isEmpty())
        words << "failed";
    else if (ending != Ending::Complete)
        words << toQt(nameOf(ending));
    if (!entry.path.empty() && entry.run->provenance() == Provenance::Measured)
        words << "saved";
    const std::vector<SwapUse>& swaps = entry.run->info().swaps;
    if (entry.setting && !swaps.empty() &&
        std::ranges::count(swaps, 0U, &SwapUse::acted) == std::ssize(swaps))
        words << "nothing to act on";
    return words.join(", ");
}

std::vector<TableView::Cell> cellsOf(const Session& session, const RunEntry& entry)
{
    const Statistics& statistics = entry.run->statistics();
    const auto ifRecorded = [&entry](TableView::Cell cell) {
        return entry.run->isOfWallAlone() ? TableView::Cell{"n/a"} : std::move(cell);
    };
    // Each of several settings has a row with its own step.
    const PacePtr pace = entry.run->steps() && !hasSettings(entry) ? entry.run->pace() : nullptr;
    const auto timeCell = [&pace](Duration whole, Duration each) {
        TableView::Cell cell = TableView::Cell::of(pace ? each : whole);
        cell.text += pace && each > Duration{} ? " a step" : "";
        return cell;
    };
    return {{entry.title(), static_cast<double>(entry.number)},
            timeCell(statistics.wall, pace ? pace->time() : Duration{}),
            hasOneStream(*entry.run) ? TableView::Cell{"n/a"}
                                     : ifRecorded({overlapText(statistics), statistics.kernelOverlap}),
            ifRecorded(timeCell(statistics.hostBlocked, pace ? pace->each(pace->hostBlocked) : Duration{})),
            entry.run->memory().held > Bytes{} ? TableView::Cell::of(entry.run->memory().held)
                                               : TableView::Cell{"n/a"},
            {toQt(nameOf(entry.run->provenance())).toLower()},
            {stateOf(session, entry)}};
}

} // namespace

TableView* makeRunsTable(Session& session)
{
    auto* table =
        new TableView{"Runs",
                      {{"Run", 0, false, "Double-click a run to keep it under the current one"},
                       {"Time", 116, true, "The mean step, or the wall time of a run without steps"},
                       {"Overlap", 78},
                       {"Host blocked", 116},
                       {"Peak held", 106, true, "The most device memory: in use, and what a cache holds"},
                       {"Source", 120, false},
                       {"State", 84, false}}};
    const auto markCurrent = [table, &session] {
        const RunEntry* current = session.find(session.currentNumber());
        table->selectRow(current ? std::optional<std::size_t>{current - session.entries().data()}
                                 : std::nullopt);
    };
    const auto fill = [table, &session, markCurrent] {
        table->setRows(session.entries().size(),
                       [&session](std::size_t row) { return cellsOf(session, session.entries()[row]); });
        markCurrent();
    };
    // Live figures change far faster than they can be read.
    auto* repaint = new QTimer{table};
    repaint->setSingleShot(true);
    repaint->setInterval(std::chrono::milliseconds{250});
    QObject::connect(repaint, &QTimer::timeout, table->viewport(), qOverload<>(&QWidget::update));
    QObject::connect(&session, &Session::entryChanged, table, [repaint] {
        if (!repaint->isActive())
            repaint->start();
    });
    QObject::connect(&session, &Session::listChanged, table, fill);
    QObject::connect(&session, &Session::currentChanged, table, markCurrent);

    // The first click of a double-click has made the run current, so the one before comes back.
    const auto before = std::make_shared<RunNumber>();
    QObject::connect(&session, &Session::currentChanged, table, [before] { *before = RunNumber::None; });
    QObject::connect(table, &TableView::rowSelected, &session, [&session, before](std::size_t row) {
        const RunNumber shown = session.currentNumber();
        session.setCurrent(session.entries()[row].number);
        *before = shown;
    });
    QObject::connect(table, &TableView::rowActivated, &session, [&session, before](std::size_t row) {
        const RunNumber number = session.entries()[row].number;
        const bool wasPinned = session.pinned() == &session.entries()[row];
        if (session.find(*before) != nullptr)
            session.setCurrent(*before);
        session.setPinned(wasPinned ? RunNumber::None : number);
    });
    fill();
    return table;
}

} // namespace streamscope
