// Two of the open runs on one time axis, and what changed between them.
#include "document/qt_text.h"
#include "document/study.h"
#include "experiments/experiments.h"
#include "export/comparison_picture.h"
#include "formats/shown_paths.h"
#include "panels/look.h"
#include "panels/table_view.h"
#include "timeline/timeline_view.h"
#include "trace/slicing.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>

namespace streamscope {
namespace {

using Cell = TableView::Cell;

constexpr int repeats = 9;

struct Side {
    QString title;
    std::vector<TracePtr> passes;
    RunPtr run; ///< One of them, ready to draw.
    Arrival arrival = Arrival::Opened;
};

struct Result {
    Comparison comparison;
    Chart chart;
};

/// The same stretch of the time axis from each, as `compare --from --to` takes.
std::array<Side, 2> partsOf(std::array<Side, 2> sides, Viewport range, const std::stop_token& stop)
{
    for (Side& side : sides) {
        side.passes = {launchedIn(side.run->trace(), range.on(side.run->origin()))};
        side.run = makeRun(side.passes.front(), side.arrival, stop);
        side.title += ", measured range";
    }
    return sides;
}

Result compareSides(const std::array<Side, 2>& sides, const std::stop_token& stop)
{
    std::array<std::vector<RunSummary>, 2> summaries;
    Result result;
    bool isExplained = true;
    for (const Side& side : sides)
        isExplained = isExplained && side.passes.front()->spanCount() <= Study::mostSpansUnasked;
    for (std::size_t index = 0; index < sides.size(); ++index) {
        const Run& run = *sides.at(index).run;
        for (const TracePtr& pass : sides.at(index).passes) {
            const StepsPtr steps =
                pass == run.sharedTrace() ? run.findPace(stop)->steps() : findSteps(*pass, stop);
            summaries.at(index).push_back(isExplained ? summarize(pass, steps, stop)
                                                      : summarize(*pass, {.overview = {.steps = steps}}));
        }
    }
    result.comparison = compare(summaries[0], summaries[1]);
    if (!isExplained)
        result.comparison.warnings.emplace_back(
            "findings are left out, since explaining traces this large takes a while");
    for (const bool isBefore : {true, false}) {
        const Side& side = sides.at(isBefore ? 0 : 1);
        const TracePtr& typical =
            side.passes.at((isBefore ? result.comparison.before : result.comparison.after).typicalRun);
        const RunPtr run =
            side.run->sharedTrace() == typical ? side.run : makeRun(typical, side.arrival, stop);
        result.chart.sections.push_back(
            Section::of(run, (isBefore ? "Before: " : "After: ") + side.title,
                        result.comparison.isPerStep ? Taken::SteadySteps : Taken::Whole));
    }
    result.chart.matchSteps(stop);
    return result;
}

std::vector<Cell> rowOf(const QString& name, const QString& kind, const Change<Duration>& change)
{
    const auto cell = [](const Spread<Duration>& spread) {
        return Cell{spread.high == Duration{} ? "–" : toQt(spreadText(spread)),
                    static_cast<double>(spread.median.count())};
    };
    return {{name},
            {kind},
            cell(change.before),
            cell(change.after),
            {toQt(changeText(change)).replace('-', u'−'), static_cast<double>(change.difference().count())}};
}

std::vector<std::vector<Cell>> rowsOf(const Comparison& comparison)
{
    const QString wall = comparison.isPerStep ? "Step time" : "Wall time";
    if (!comparison.kernelOverlap)
        return {rowOf(wall, "figure", comparison.wall)};
    const auto times = [](double overlap) { return Cell{QString::number(overlap, 'f', 2) + "×"}; };
    const Change<double>& overlap = *comparison.kernelOverlap;
    const QString overlapChange = QString::asprintf("%+.2f", overlap.difference()).replace('-', u'−') +
                                  (overlap.significance == Significance::Noise ? " (noise)" : "");
    std::vector<std::vector<Cell>> rows{rowOf(wall, "figure", comparison.wall),
                                        {{"Overlap"},
                                         {"figure"},
                                         times(overlap.before.median),
                                         times(overlap.after.median),
                                         {std::abs(overlap.difference()) < 0.005 ? "same" : overlapChange}}};
    if (comparison.hostBlocked)
        rows.push_back(rowOf("Host blocked", "figure", *comparison.hostBlocked));
    for (const auto& [label, before, after, change] : memoryRows(comparison))
        rows.push_back({{toQt(label)}, {"figure"}, {toQt(before)}, {toQt(after)}, {toQt(change)}});
    for (const FindingChange& finding : comparison.findings) {
        for (const SiteChange& site : finding.sites) {
            const std::string place = site.site().empty() ? "" : " · " + shortSite(site.site());
            rows.push_back(rowOf(printable(site.title + place), "finding", site.lost));
            if (site.status == SiteStatus::Unknown || site.status == SiteStatus::Surfaced)
                rows.back().back() = {toQt(changeText(site))};
        }
    }
    for (const WorkChange& work : comparison.work) {
        QString count = grouped(static_cast<std::int64_t>(work.countBefore));
        if (work.countAfter != work.countBefore)
            count += " → " + grouped(static_cast<std::int64_t>(work.countAfter));
        rows.push_back(rowOf(printable(work.label) + "  ×" + count, toQt(nameOf(work.kind)), work.total));
    }
    return rows;
}

class ComparePage final : public ExperimentPage {
public:
    explicit ComparePage(const Workbench& workbench) : ExperimentPage(workbench)
    {
        for (QComboBox* box : m_choices) {
            controls().addWidget(plainLabel(box->accessibleName()));
            controls().addWidget(box, 1);
            connect(box, &QComboBox::activated, this, &ComparePage::compareChosen);
        }
        addButton("swap", "Swap", [this] { choose(chosen(1), chosen(0)); });
        m_repeat =
            addButton("repeatBoth", QString{"Repeat both %1 times"}.arg(repeats), [this] { repeatBoth(); });
        m_repeat->setToolTip("Runs the two workloads in turn, to tell a difference from noise");
        addExport("exportComparison", "Export figure…", [this] { exportFigure(); });
        addExport("shareComparison", "Export report…", [this] { exportReport(); });
        setBody(makeSplitter("comparedCharts", Qt::Vertical, {{m_view, 400, 1}, {m_table, 190}}));
        ComparePage::restyle();
        connect(&bench().session, &Session::listChanged, this, [this] {
            listRuns(chosen(0), chosen(1));
            // A run that has been closed is not left on show without its name.
            if (m_view->chart().sections.empty() || !sides())
                begin();
        });
    }

    /// The current run against its baseline, or else against its neighbour in the list.
    void begin() override
    {
        const Session& session = bench().session;
        const auto entries = session.entries();
        if (entries.size() < 2) {
            listRuns({}, {});
            m_repeat->hide();
            m_view->setPlaceholder({});
            m_view->setSections({}, AxisMode::Fit);
            setHasResult(false);
            setStatus("Comparing takes two runs. Run a workload with other knobs, or open another trace.");
            return;
        }
        const RunEntry* after = session.current() ? session.find(session.current()->number) : &entries.back();
        after = after == entries.data() && !session.baseline() ? &entries[1] : after;
        choose(session.baseline() ? session.baseline()->number : std::prev(after)->number, after->number);
    }

private:
    void restyle() override
    {
        followLook(*m_view);
        // As under the timeline: two enlarged runs need all the height.
        m_table->setVisible(appMagnification() == 1);
    }

    RunNumber chosen(std::size_t side) const { return RunNumber{m_choices.at(side)->currentData().toInt()}; }

    void listRuns(RunNumber before, RunNumber after)
    {
        for (const auto& [box, number] : {std::pair{m_choices[0], before}, {m_choices[1], after}}) {
            box->clear();
            for (const RunEntry& entry : bench().session.entries())
                box->addItem(entry.title(), static_cast<int>(entry.number));
            box->setCurrentIndex(box->findData(static_cast<int>(number)));
        }
    }

    void choose(RunNumber before, RunNumber after)
    {
        listRuns(before, after);
        compareChosen();
    }

    /// None while either choice is empty.
    std::optional<std::array<Side, 2>> sides() const
    {
        std::array<Side, 2> both;
        for (std::size_t index = 0; index < both.size(); ++index) {
            const RunEntry* entry = bench().session.find(chosen(index));
            if (entry == nullptr)
                return std::nullopt;
            both.at(index) = {entry->title(),
                              entry->passes.empty() ? std::vector{entry->run->sharedTrace()} : entry->passes,
                              entry->run, entry->wasRunHere ? Arrival::Watched : Arrival::Opened};
        }
        return both;
    }

    void compareChosen()
    {
        const auto both = sides();
        m_repeat->setVisible(both && bench().session.find(chosen(0))->workload &&
                             bench().session.find(chosen(1))->workload);
        if (!both)
            return;
        std::optional<Viewport> range;
        if (const ScopePtr& scope = bench().study.scope();
            scope && scope->range && std::ranges::count(*both, scope->whole, &Side::run) > 0)
            range = Viewport::of(*scope->range, scope->whole->origin());
        launch(
            "Comparing…",
            [both, range](const Task& task) {
                return compareSides(range ? partsOf(*both, *range, task.stop) : *both, task.stop);
            },
            [this](Result result) { showResult(std::move(result)); });
    }

    void repeatBoth()
    {
        const auto both = sides();
        if (!both)
            return;
        std::array<RunRequest, 2> requests{bench().lab.request(), bench().lab.request()};
        for (std::size_t index = 0; index < requests.size(); ++index)
            requireEnd(requests.at(index).workload = *bench().session.find(chosen(index))->workload);
        const auto work = [both, requests](const Task& task) {
            std::array<Side, 2> fresh;
            // In turn, so that a GPU that warms up or is shared weighs on both alike.
            for (int pass = 0; pass < 2 * repeats; ++pass) {
                fresh.at(pass % 2).passes.push_back(task.measure(requests.at(pass % 2)));
                task.reach((pass + 1.0) / (2 * repeats));
            }
            for (std::size_t index = 0; index < fresh.size(); ++index)
                fresh.at(index) = {both->at(index).title + ", repeated", fresh.at(index).passes,
                                   both->at(index).run, Arrival::Watched};
            return compareSides(fresh, task.stop);
        };
        launch("Running the two in turn…", work, [this](Result result) { showResult(std::move(result)); });
    }

    void showResult(Result result)
    {
        const Comparison& comparison = result.comparison;
        m_comparison = comparison;
        QStringList lines{toQt(verdictOf(comparison)).replace("(-", "(−")};
        if (comparison.before.runs + comparison.after.runs > 2)
            lines.back() += QString{" Medians of %1 and %2 passes."}
                                .arg(comparison.before.runs)
                                .arg(comparison.after.runs);
        for (const std::string& warning : comparison.warnings)
            lines << sentence(warning);
        setStatus(lines.join('\n'), "");
        const auto rows = std::make_shared<const std::vector<std::vector<Cell>>>(rowsOf(comparison));
        m_table->setRows(rows->size(), [rows](std::size_t row) { return rows->at(row); });
        m_view->setPlaceholder(
            comparison.isOfWallAlone()
                ? "Only wall time was measured. For timelines, choose Run > Run on > Timed by CUPTI."
                : "Neither run has calls or GPU work to draw.");
        m_view->setSections(std::move(result.chart.sections), AxisMode::Fit);
        m_view->fitAll();
        if (comparison.isPerStep)
            m_view->showTypicalStep();
        setHasResult(true);
    }

    Poster poster() const
    {
        Poster poster = posterOf(m_comparison, m_view->chart());
        poster.chart = m_view->chart();
        poster.viewport = m_view->viewport();
        for (Section& section : poster.chart.sections)
            section.caption = withoutRunNumbers(section.caption);
        return poster;
    }

    void exportFigure()
    {
        Poster figure = poster();
        figure.theme = &appTheme();
        bench().saver.exportPicture(std::move(figure), "comparison");
    }

    void exportReport()
    {
        askWhereToSave(
            this, "Export report", "comparison",
            {{"Web page", "html"}, {"Markdown, for a pull request", "md"}},
            [this, comparison = m_comparison, figure = poster()](const std::filesystem::path& path) {
                bench().saver.write(path, [comparison, figure, path](const std::stop_token&) {
                    return comparisonBytes(comparison, figure, path);
                });
            });
    }

    std::array<QComboBox*, 2> m_choices{comboBox("before", "Before"), comboBox("after", "After")};
    QPushButton* m_repeat = nullptr;
    TimelineView* m_view = new TimelineView;
    TableView* m_table =
        new TableView{"Changes",
                      {{"What", 0, false},
                       {"Kind", 80, false},
                       {"Before", 220, true, "For repeats: the median, and its 95% interval"},
                       {"After", 220},
                       {"Change", 130}}};
    Comparison m_comparison;
};

} // namespace

ExperimentPage* makeComparePage(const Workbench& bench)
{
    return new ComparePage{bench};
}

} // namespace streamscope
