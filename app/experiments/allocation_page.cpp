// The knobs' workload under each allocation mode, stacked and ranked by wall time.
#include "document/figures.h"
#include "document/qt_text.h"
#include "experiments/experiments.h"
#include "panels/look.h"
#include "timeline/timeline_view.h"

#include <QPushButton>

namespace streamscope {
namespace {

constexpr int passesEach = 5;

struct Ranking {
    Workload workload;
    std::vector<Section> sections;
    QStringList remarks;
};

class AllocationPage final : public ExperimentPage {
public:
    explicit AllocationPage(const Workbench& workbench) : ExperimentPage(workbench)
    {
        m_run = addButton("runAllocations", "Run all six modes", [this] { run(); }, true);
        addExport("exportAllocations", "Export figure…", [this] { exportFigure(); });
        setBody(m_view);
        m_view->setLanes({.omitted = {LaneSort::Kernels, LaneSort::Memory}});
        followLook(*m_view);
    }

    void begin() override { m_run->click(); }

private:
    void restyle() override { followLook(*m_view); }

    static Ranking rank(const RunRequest& base, const Task& task)
    {
        Ranking ranking{base.workload};
        std::vector<std::pair<Allocation, Trial>> trials;
        constexpr std::size_t modes = enumNames<Allocation>.size();
        for (std::size_t index = 0; index < modes; ++index) {
            RunRequest request = base;
            const Allocation mode = request.workload.knobs.allocation = static_cast<Allocation>(index);
            try {
                validate(request.workload);
                trials.emplace_back(mode, runTrial(task.measure, request, passesEach));
            } catch (const Cancelled&) {
                throw;
            } catch (const Error& error) {
                // One mode may lack the memory, or not go into a graph. Where the first fails, all would.
                if (trials.empty())
                    throw;
                ranking.remarks << toQt(nameOf(mode)) + " is left out. " + sentence(error.what());
            }
            task.reach(static_cast<double>(index + 1) / modes);
        }
        std::ranges::stable_sort(trials, {}, [](const auto& entry) { return entry.second.wall.median; });
        for (const auto& [mode, trial] : trials) {
            QString caption = QString{"%1. %2"}.arg(ranking.sections.size() + 1).arg(toQt(nameOf(mode)));
            if (!ranking.sections.empty())
                caption += " · " + changeText(trial.wall.median, trials.front().second.wall.median);
            ranking.sections.push_back({.run = makeRun(trial.typical, Arrival::Watched), .caption = caption});
        }
        return ranking;
    }

    void run()
    {
        RunRequest request = bench().lab.request();
        // The figure is the six timelines, so they must be recorded.
        if (request.timing == Timing::Off)
            request.timing = Timing::Cupti;
        requireEnd(request.workload);
        launch(
            "Running each mode…", [request](const Task& task) { return rank(request, task); },
            [this](Ranking ranking) {
                m_workload = ranking.workload;
                m_view->setSections(std::move(ranking.sections), AxisMode::Fit);
                m_view->fitAll();
                setHasResult(true);
                ranking.remarks.prepend(printable(m_workload.title) + "  ·  " + subtitle());
                setStatus(ranking.remarks.join('\n'));
            });
    }

    QString subtitle() const
    {
        constexpr auto varied = nameList("allocation");
        return QString{"Fastest first, each the middle one of %1 passes  ·  "}.arg(passesEach) +
               printable(fixedSettings(m_workload, varied));
    }

    void exportFigure()
    {
        bench().saver.exportPicture({.chart = m_view->chart(),
                                     .viewport = m_view->viewport(),
                                     .title = "Allocation modes: " + printable(m_workload.title),
                                     .subtitle = subtitle(),
                                     .theme = &appTheme()},
                                    "allocation modes");
    }

    QPushButton* m_run = nullptr;
    TimelineView* m_view = new TimelineView;
    Workload m_workload;
};

} // namespace

ExperimentPage* makeAllocationPage(const Workbench& bench)
{
    return new AllocationPage{bench};
}

} // namespace streamscope
