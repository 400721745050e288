// "What blocks on this GPU?" as a table.
#include "base/files.h"
#include "base/installation.h"
#include "document/qt_text.h"
#include "experiments/experiments.h"
#include "lab/blocking_survey.h"
#include "panels/table_view.h"

#include <QApplication>
#include <QClipboard>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QPushButton>

namespace streamscope {
namespace {

TableView::Cell cellOf(Verdict verdict)
{
    return {toQt(nameOf(verdict)), static_cast<double>(verdict), verdict != Verdict::No};
}

/// From what `what-blocks --json` wrote.
BlockingSurvey bundledSurvey()
{
    const std::string bytes = readFile(resourceDirectory() / "recordings" / "what-blocks.json", mebibyte);
    const QJsonObject root = QJsonDocument::fromJson(QByteArray::fromStdString(bytes)).object();
    const auto text = [](const QJsonValue& object, const char* key) {
        return object[key].toString().toStdString();
    };
    BlockingSurvey survey{.streamKind = parseEnum<StreamKind>(text(root, "stream_kind")), .isBundled = true};
    survey.machine.devices = {{.name = text(root, "gpu")}};
    survey.machine.driverRelease = text(root, "driver_release");
    survey.machine.driverVersion = text(root, "driver_version");
    survey.machine.toolkitVersion = text(root, "toolkit_version");
    for (const QJsonArray calls = root["calls"].toArray(); const QJsonValue call : calls) {
        const auto verdict = [&](const char* key) { return parseEnum<Verdict>(text(call, key)); };
        survey.calls.push_back({text(call, "group"), text(call, "call"), verdict("blocks_host"),
                                verdict("waits_for_other_streams"), verdict("holds_up_other_streams"),
                                Duration{call["call_ns"].toInteger()}});
    }
    return survey;
}

class BlockingPage final : public ExperimentPage {
public:
    explicit BlockingPage(const Workbench& workbench) : ExperimentPage(workbench)
    {
        m_run = addButton("runSurvey", "Measure on this GPU", [this] { run(); }, true);
        addExport("copySurvey", "Copy as Markdown",
                  [this] { QApplication::clipboard()->setText(toQt(m_markdown)); });
        addExport("exportSurvey", "Export…", [this] {
            bench().saver.exportBytes("Export the table", "what blocks", {{"Markdown", "md"}},
                                      [this](const std::filesystem::path&) { return m_markdown; });
        });
        setBody(m_table);
    }

    void begin() override
    {
        if (m_markdown.empty())
            m_run->click();
    }

private:
    void run()
    {
        const auto work = [base = requestForGpu(), isBundled = lacksGpu()](const Task& task) {
            if (isBundled)
                return bundledSurvey();
            const auto measure = [&](const Workload& workload) {
                RunRequest request = base;
                request.workload = workload;
                return task.measure(std::move(request));
            };
            return surveyBlocking(measure, base.workload.knobs, task.reach);
        };
        launch("Making each call beside a long kernel…", work, [this](const BlockingSurvey& survey) {
            m_markdown = surveyMarkdown(survey);
            m_table->setRows(survey.calls.size(),
                             [calls = survey.calls](std::size_t row) -> std::vector<TableView::Cell> {
                                 const SurveyedCall& call = calls[row];
                                 return {{toQt(call.group), static_cast<double>(row)},
                                         {toQt(call.call)},
                                         cellOf(call.blocksHost),
                                         cellOf(call.waitsForOthers),
                                         cellOf(call.holdsUpOthers),
                                         TableView::Cell::of(call.callTime)};
                             });
            setStatus(toQt(surveyCaption(survey)) + '.' +
                          (survey.isBundled ? howToGetGpu
                                            : " Stream kind and the environment come from the knobs."),
                      "");
            setHasResult(true);
        });
    }

    QPushButton* m_run = nullptr;
    TableView* m_table = new TableView{
        "What blocks",
        {{"Kind", 100, false},
         {"Call", 0, false},
         {"Blocks the host", 130, false,
          "With a kernel running in its own stream, the call returned only after it"},
         {"Waits for other streams", 180, false,
          "With a kernel running in another stream, its own stream's next kernel started only after it"},
         {"Holds up others", 130, false,
          "With a kernel running in its own stream, another thread's kernel in another stream started only "
          "after it"},
         {"Time in the call", 120, true, "The median, with a kernel running in another stream"}}};
    std::string m_markdown;
};

} // namespace

ExperimentPage* makeBlockingPage(const Workbench& bench)
{
    return new BlockingPage{bench};
}

} // namespace streamscope
