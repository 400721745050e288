// The knobs' workload under each allocation mode, stacked and ranked by wall time.
#include "document/qt_text.h"
#include "experiments/allocation_ranking.h"
#include "experiments/experiments.h"
#include "panels/look.h"
#include "timeline/timeline_view.h"

#include <QPushButton>

namespace streamscope {
namespace {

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

    void run()
    {
        const RunRequest request = bench().lab.request();
        requireEnd(request.workload);
        launch(
            "Running each mode…",
            [request](const Task& task) { return AllocationRanking::of(request, task.measure, task.reach); },
            [this](AllocationRanking ranking) {
                m_ranking = std::move(ranking);
                m_view->setSections(m_ranking.sections, AxisMode::Fit);
                m_view->fitAll();
                setHasResult(true);
                const QString heading = printable(m_ranking.workload.title) + "  ·  " + m_ranking.subtitle();
                setStatus((QStringList{heading} + m_ranking.remarks).join('\n'));
            });
    }

    void exportFigure()
    {
        Poster poster = m_ranking.poster();
        poster.chart = m_view->chart();
        poster.viewport = m_view->viewport();
        poster.theme = &appTheme();
        bench().saver.exportPicture(poster, "allocation modes");
    }

    QPushButton* m_run = nullptr;
    TimelineView* m_view = new TimelineView;
    AllocationRanking m_ranking;
};

} // namespace

ExperimentPage* makeAllocationPage(const Workbench& bench)
{
    return new AllocationPage{bench};
}

} // namespace streamscope
