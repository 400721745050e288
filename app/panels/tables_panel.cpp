#include "panels/tables_panel.h"

#include "base/text.h"
#include "document/qt_text.h"
#include "panels/look.h"
#include "panels/ranks_page.h"
#include "panels/runs_table.h"
#include "panels/table_view.h"
#include "panels/totals_page.h"
#include "trace/labels.h"

#include <QLabel>
#include <QPlainTextEdit>
#include <QRegularExpression>
#include <QScrollBar>

namespace streamscope {

using Cell = TableView::Cell;

TablesPanel::TablesPanel(Session& session, const Study& study)
    : m_study(study),
      m_runs(makeRunsTable(session)),
      m_totals(TotalsPage::makeAll()),
      m_ranks(new RanksPage),
      m_streams(new TableView{
          "Streams",
          {{"Stream", 0, false},
           {"Kernels", 76},
           {"Kernel time", 96},
           {"Beside others", 108, true, "The share of its kernel time beside another stream's kernel"},
           {"Copies", 70},
           {"Copy time", 88},
           {"Hidden", 70, true, "The share of its copy time during which a kernel ran"}}}),
      m_callbacks(new TableView{
          "Callbacks",
          {{"API", 180, false},
           {"Count", 60},
           {"Thread ids", 0, false, "The system's ids of the threads that ran them"},
           {"Caller's thread", 112, false, "Whether any ran on a thread that issues CUDA work"},
           {"Most at once", 102},
           {"thread_local inits", 128, true, "How often a thread_local in them was initialized"}}}),
      m_warnings(new TableView{"Warnings", {{"What qualifies this run's figures", 0, false}}}),
      m_output(new QPlainTextEdit),
      m_range(plainLabel({}, "quiet"))
{
    setAccessibleName("Tables");
    addTab(m_runs, "Runs");
    for (TotalsPage* page : m_totals) {
        addTab(page, page->title());
        connect(page, &TotalsPage::nameChosen, this, &TablesPanel::nameChosen);
        connect(page, &TotalsPage::spanChosen, this, &TablesPanel::spanChosen);
    }
    setTabVisible(addTab(m_ranks, "Ranks"), false);
    connect(m_ranks, &RanksPage::spanChosen, this, &TablesPanel::spanChosen);
    addTab(m_streams, "Streams");
    addTab(m_callbacks, "Callbacks");
    addTab(m_warnings, "Warnings");
    setTabVisible(addTab(m_output, "Output"), false);
    m_output->setObjectName("programOutput");
    m_output->setAccessibleName("The program's output");
    m_output->setPlaceholderText("What the program prints appears here.");
    m_output->setReadOnly(true);
    m_output->setMaximumBlockCount(5000);
    m_output->setLineWrapMode(QPlainTextEdit::NoWrap);
    setTone(m_output, "sheet");
    m_range->setContentsMargins(0, 0, 10, 6);
    setCornerWidget(m_range);
    setTabVisible(indexOf(m_callbacks), false);
    setTabVisible(indexOf(m_warnings), false);
    connect(&study, &Study::scopeChanged, this, &TablesPanel::showScope);
    connect(this, &QTabWidget::currentChanged, this, &TablesPanel::showWhetherOfRange);
}

void TablesPanel::clearChoice()
{
    for (TotalsPage* page : m_totals)
        page->clearChoice();
}

void TablesPanel::showWarnings()
{
    setCurrentWidget(m_warnings);
}

void TablesPanel::beginOutput()
{
    m_output->clear();
    setTabVisible(indexOf(m_output), true);
    setCurrentWidget(m_output);
}

void TablesPanel::appendOutput(const QString& text)
{
    constexpr int longestLine = 2000;
    static const QRegularExpression terminalCodes{"\x1b\\[[0-9;?]*[A-Za-z]"};
    static const QRegularExpression longLine{QString{"([^\r\n]{%1})"}.arg(longestLine)};
    QScrollBar& bar = *m_output->verticalScrollBar();
    const bool follows = bar.value() == bar.maximum();
    QTextCursor end{m_output->document()};
    end.movePosition(QTextCursor::End);
    if (end.positionInBlock() > longestLine)
        end.insertBlock();
    // Lines that would be dropped at once still take their time to lay out.
    end.insertText(
        text.section('\n', -m_output->maximumBlockCount()).remove(terminalCodes).replace(longLine, "\\1\n"));
    if (follows)
        bar.setValue(bar.maximum());
}

void TablesPanel::showScope()
{
    const ScopePtr& scope = m_study.scope();
    const RunPtr run = scope ? scope->part : nullptr;
    for (TotalsPage* page : m_totals)
        page->showScope(scope);
    m_ranks->showScope(scope);
    showStreams(run);
    showCallbacks(run);
    const QStringList caveats = run ? run->caveats() : QStringList{};
    m_warnings->setRows(caveats.size(), [caveats](std::size_t row) {
        return std::vector<Cell>{{caveats[static_cast<qsizetype>(row)]}};
    });
    // Between one run and the next there is no scope, and the tabs should not blink.
    if (!run)
        return;
    setTabText(indexOf(m_warnings), QString{"Warnings (%1)"}.arg(caveats.size()));
    setTabVisible(indexOf(m_warnings), !caveats.isEmpty());
    const bool hadRanks = isTabVisible(indexOf(m_ranks));
    setTabVisible(indexOf(m_ranks), m_ranks->hasRanks());
    if (!hadRanks && m_ranks->hasRanks() && currentWidget() == m_runs)
        setCurrentWidget(m_ranks);
    const bool hadCallbacks = isTabVisible(indexOf(m_callbacks));
    setTabVisible(indexOf(m_callbacks), run->statistics().callbacks > 0);
    if (!hadCallbacks && run->statistics().callbacks > 0 && run->isLabRun())
        setCurrentWidget(m_callbacks);
    showWhetherOfRange();
}

void TablesPanel::showWhetherOfRange()
{
    const ScopePtr& scope = m_study.scope();
    const bool isOfScope = currentWidget() != m_runs && currentWidget() != m_output;
    const bool isOfSteps = scope && scope->steps && std::ranges::count(m_totals, currentWidget()) > 0;
    m_range->setText(isOfSteps ? "Summed over " + toQt(counted(scope->steps->steady.size(), "steady step"))
                     : isOfScope && scope && scope->range ? "Of the measured range"
                                                          : "");
    m_range->adjustSize();
}

void TablesPanel::showStreams(const RunPtr& run)
{
    m_streams->setRows(
        run ? run->statistics().streams.size() : 0, [run](std::size_t row) -> std::vector<Cell> {
            const StreamStatistics& stream = run->statistics().streams[row];
            const Lane& lane = run->trace().catalog().lane(stream.lane);
            const QString gpu =
                run->gpus().size() > 1 ? QString{"GPU %1 · "}.arg(streamscope::indexOf(lane.device)) : "";
            return {{gpu + printable(laneLabel(lane)), static_cast<double>(row)},
                    Cell::of(stream.kernels),
                    Cell::of(stream.kernelTime),
                    Cell::share(stream.kernelTimeBesideOthers, stream.kernelTime),
                    Cell::of(stream.copies),
                    Cell::of(stream.copyTime),
                    Cell::share(stream.copyTimeHidden, stream.copyTime)};
        });
}

void TablesPanel::showCallbacks(const RunPtr& run)
{
    m_callbacks->setRows(
        run ? run->statistics().callbackApis.size() : 0, [run](std::size_t row) -> std::vector<Cell> {
            const CallbackStatistics& api = run->statistics().callbackApis[row];
            QStringList threads;
            for (const std::int64_t thread : api.threads)
                threads << QString::number(thread);
            return {{printable(api.api)},
                    Cell::of(api.count),
                    {threads.join(", ")},
                    {api.ranOnIssuingThread ? "yes" : "never"},
                    Cell::of(static_cast<std::size_t>(api.mostAtOnce)),
                    api.threadLocalInitializations > 0 ? Cell::of(api.threadLocalInitializations)
                                                       : Cell{"not recorded"}};
        });
}

} // namespace streamscope
