// Which block of the knobs' workload ran on which SM, and when.
#include "document/qt_text.h"
#include "experiments/experiments.h"
#include "experiments/sm_chart.h"
#include "export/picture.h"
#include "panels/file_dialogs.h"
#include "panels/look.h"

#include <QPushButton>

namespace streamscope {
namespace {

QString summaryOf(const SmLoad& load)
{
    const auto count = [](std::size_t number) { return grouped(static_cast<std::int64_t>(number)); };
    QString text = QString{"%1 blocks on %2 of %3 SMs. While any ran, they took %4 of the GPU's room."}.arg(
        count(load.map().blocks.size()), count(load.smsUsed()), count(load.smCount()),
        percent(load.meanShare()));
    if (load.map().leftOut > 0)
        text += " The last " + count(load.map().leftOut) + " are left out: lower the iterations to see all.";
    return text;
}

TracePtr nearestRecording(const Workload& workload)
{
    for (const std::string& origin : {workload.origin, std::string{"gpu-full:threads"}}) {
        if (TracePtr blocks = recordedBlocksOf(origin))
            return blocks;
    }
    throw InputError("no GPU was found, and the bundled recordings are missing");
}

class SmPage final : public ExperimentPage {
public:
    explicit SmPage(const Workbench& workbench) : ExperimentPage(workbench)
    {
        m_run = addButton("runBlocks", "Map the blocks", [this] { run(); }, true);
        addExport("exportBlocks", "Export figure…", [this] {
            askWhereToSave(
                this, "Export the SM view", "SM view", {{"PNG", "png"}, {"SVG", "svg"}, {"PDF", "pdf"}},
                [this](const std::filesystem::path& path) {
                    bench().saver.write(path, [drawing = m_chart->drawing(), path](const std::stop_token&) {
                        return fileBytes(drawing, path, Page{}.scale);
                    });
                });
        });
        setBody(m_chart);
        m_chart->setTheme(appTheme());
    }

    void begin() override { m_run->click(); }

private:
    void restyle() override { m_chart->setTheme(appTheme()); }

    void run()
    {
        RunRequest request = requestForGpu();
        request.mapsBlocks = true;
        const bool isBundled = lacksGpu();
        if (!isBundled) {
            requireOwnKernels(request.workload);
            requireEnd(request.workload);
        }
        launch(
            "Running one pass…",
            [request, isBundled](const Task& task) {
                return std::make_shared<const SmLoad>(
                    *(isBundled ? nearestRecording(request.workload) : task.measure(request)));
            },
            [this, isBundled](const std::shared_ptr<const SmLoad>& load) {
                const bool hasBlocks = !load->map().blocks.empty();
                const QString source = isBundled
                                           ? " This is a recording of " + printable(load->info().origin) +
                                                 ", whatever the knobs." + howToGetGpu
                                           : "";
                setHasResult(hasBlocks);
                setStatus(hasBlocks ? summaryOf(*load) + source
                                    : "The pass reported no blocks. Choose knobs that launch a kernel.",
                          "");
                if (hasBlocks)
                    m_chart->setLoad(load, isBundled ? Provenance::RecordedEarlier : Provenance::Measured);
            });
    }

    QPushButton* m_run = nullptr;
    SmChart* m_chart = new SmChart;
};

} // namespace

ExperimentPage* makeSmPage(const Workbench& bench)
{
    return new SmPage{bench};
}

} // namespace streamscope
