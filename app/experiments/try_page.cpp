// The user's own program as written and under swaps, in turns: what `streamscope try` does.
#include "experiments/try_page.h"

#include "document/qt_text.h"
#include "experiments/experiments.h"
#include "export/tryout_picture.h"
#include "panels/boxes.h"
#include "panels/source_view.h"
#include "panels/table_view.h"
#include "protocol/program_title.h"
#include "timeline/timeline_view.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QScrollArea>
#include <QSpinBox>
#include <QSplitter>
#include <QTextEdit>

namespace streamscope {
namespace {

/// For a program whose recording did not see its end.
constexpr const char* usualDuration = "10 s";

struct Result {
    Tryout tryout;
    TryCommand command;
    Poster poster;
};

std::vector<TableView::Column> trialColumns()
{
    return {{"Setting", 0, false},
            {"Time", 90, true, "Of a step, where the program has steps"},
            {"Measured gain", 160, true, "With half the range that the runs allow"},
            {"Predicted", 86},
            {"Peak memory", 110, true, "In use, and what a cache holds"},
            {"Exit status", 92},
            {"Output", 76, false}};
}

class TryPage final : public ExperimentPage {
public:
    explicit TryPage(const Workbench& workbench) : ExperimentPage(workbench)
    {
        addButton("runTry", "Try", [this] { run(); }, true);
        addExport("exportTryPicture", "Export figure…", [this] { exportFigure(); });
        addExport("exportTryReport", "Export report…", [this] { exportReport(); });
        layOutForm();
        layOutResult();
    }

    void begin() override
    {
        if (const RunEntry* entry = bench().session.current(); entry != nullptr && entry->program) {
            const RunEntry* whole = entry->setting ? bench().session.find(entry->setting->whole) : entry;
            const Ending ending = whole != nullptr ? whole->run->trace().outcome().ending : Ending::Stopped;
            m_recorded = *entry->program;
            m_program->setText(toQt(joinCommand(m_recorded.words)));
            m_duration->setText(ending == Ending::Running || ending == Ending::Stopped ? usualDuration : "");
        } else if (entry != nullptr && !entry->run->isLabRun()) {
            m_recorded = {};
            m_program->clear();
        }
        announce();
    }

    void aim(CauseSet causes)
    {
        const std::vector<Swap> wanted = swapsAgainst(causes);
        const bool hasSafeOne = std::ranges::any_of(wanted, keepsOrdering);
        // Nothing runs until the user has read what it drops.
        for (const auto& [swap, box] : m_swaps)
            box->setChecked(std::ranges::count(wanted, swap) > 0 && (keepsOrdering(swap) || !hasSafeOne));
    }

private:
    void restyle() override { followLook(*m_view); }

    void layOutForm()
    {
        auto* choices = new QHBoxLayout;
        for (const Swap swap : allSwaps) {
            QCheckBox* box = m_swaps[swap] = new QCheckBox{toQt(nameOf(swap))};
            box->setObjectName("trySwap:" + box->text());
            box->setToolTip(literalHtml(toQt(wordsOf(swap).does)));
            connect(box, &QCheckBox::toggled, this, &TryPage::announce);
            choices->addWidget(box);
        }
        m_repeats->setObjectName("tryRepeats");
        m_repeats->setAccessibleName("Timed runs of each");
        m_repeats->setRange(1, TryPlan::mostRepeats);
        m_repeats->setValue(static_cast<int>(TryPlan{}.repeats));
        m_repeats->setSuffix(" timed runs");
        m_duration->setToolTip("End each run after this long, for a program that goes on and on");
        m_check->setToolTip("A shell command that runs here after each run, reads its output, and fails if "
                            "the result is wrong");
        connect(m_repeats, &QSpinBox::valueChanged, this, &TryPage::announce);
        connect(m_program, &QLineEdit::textEdited, this, &TryPage::announce);
        choices->addStretch();
        controls().addLayout(inColumn({inRow({{m_program, 3}, plainLabel("Check"), {m_check, 2}}),
                                       inRow({m_repeats, plainLabel("End each after"), m_duration,
                                              plainLabel("Time"), m_range}),
                                       choices, m_drops}),
                             100);
    }

    void layOutResult()
    {
        auto* words = new QScrollArea;
        setWeight(m_verdict, QFont::DemiBold);
        addAll(scrollingColumn(words),
               {m_verdict, m_change, m_source, m_code, m_ordering, m_remarks, emptyRoom});
        QSplitter* left = makeSplitter("trialsAndChart", Qt::Vertical, {{m_table, 130}, {m_view, 520, 1}});
        setBody(makeSplitter("trialsAndVerdict", Qt::Horizontal, {{left, 900, 1}, {words, 380}}));
        followLook(*m_view);
    }

    /// Throws InputError, like the next.
    TryPlan plan() const
    {
        TryPlan plan{.repeats = static_cast<std::size_t>(m_repeats->value()),
                     .range = m_range->text().trimmed().toStdString(),
                     .cupti = m_recorded.options.cupti};
        for (const auto& [swap, box] : m_swaps) {
            if (box->isChecked())
                plan.settings.push_back({swap});
        }
        if (const std::string duration = m_duration->text().trimmed().toStdString(); !duration.empty())
            plan.duration = parseOption("End each run after", [&] { return parseTimeOption(duration); });
        return plan;
    }

    RecordRequest program() const
    {
        RecordRequest request{.words = splitCommand(m_program->text().toStdString()),
                              .launcher = m_recorded.launcher};
        if (request.words.empty())
            throw InputError("type the command that runs the program: a trace does not hold it");
        return request;
    }

    void announce()
    {
        QStringList drops;
        for (const auto& [swap, box] : m_swaps) {
            if (box->isChecked() && !keepsOrdering(swap))
                drops << box->text() + ": " + toQt(wordsOf(swap).drops);
        }
        setParagraph(m_drops, drops.join('\n'));
        try {
            const RecordRequest request = program();
            const Launcher& launcher = request.launcher;
            if (!isBusy())
                setStatus(printable(announcementOf(
                    plan(), titleOf(request.words, launcher.folder) +
                                (launcher.isRemote() ? ", behind " + launcher.name() + "," : ""))));
        } catch (const InputError& error) {
            setStatus(sentence(error.what()));
        }
    }

    void run()
    {
        if (bench().recorder.hasProgram())
            throw InputError("the recorded program still runs, and would share the GPU. Choose Run > End the "
                             "recorded program first");
        bench().lab.stop();
        const ProgramRunner::Setup setup{.program = program(),
                                         .check = m_check->text().trimmed().toStdString()};
        launch(
            "Starting…",
            [this, setup, plan = plan()](const Task& task) {
                ProgramRunner runner{setup};
                const auto onProgress = [this, &task](const TryProgress& progress) {
                    task.deliver([this, text = sentence(progressText(progress))] { setStatus(text); });
                    task.reach(static_cast<double>(progress.run - 1) / static_cast<double>(progress.runs));
                };
                Result result{
                    tryOut(plan,
                           {std::bind_front(&ProgramRunner::run, &runner), onProgress, !setup.check.empty()},
                           task.stop),
                    {.program = setup.program.words}};
                result.poster = posterOf(result.tryout, task.stop);
                return result;
            },
            [this](Result result) { showResult(std::make_shared<const Result>(std::move(result))); });
    }

    void showResult(std::shared_ptr<const Result> result)
    {
        m_result = std::move(result);
        const Tryout& tryout = m_result->tryout;
        m_table->setRows(tryout.trials.size(), [table = trialTable(tryout)](std::size_t row) {
            std::vector<TableView::Cell> cells;
            for (const std::string& text : table.rows[row])
                cells.push_back({printable(text), static_cast<double>(row)});
            return cells;
        });
        showWords(tryout);
        setStatus(printable(methodOf(tryout)));
        setHasResult(true);
        m_view->setSections(m_result->poster.chart.sections, AxisMode::Fit);
        m_view->fitAll();
        if (tryout.unit == Yardstick::Unit::Step)
            m_view->showTypicalStep();
    }

    void showWords(const Tryout& tryout)
    {
        const SourceChange change = tryout.changes.empty() ? SourceChange{} : tryout.changes.front();
        setParagraph(m_verdict, printable(verdictOf(tryout)));
        setParagraph(m_change, printable(changeText(change)));
        m_source->showLine(change.stack, tryout.written().recording.trace->info().recordedAt);
        m_code->setPlainText(toQt(change.code));
        m_code->setVisible(!change.code.empty());
        setParagraph(m_ordering,
                     change.ordering.empty() ? QString{} : "Take care: " + printable(change.ordering));
        QStringList remarks;
        for (const SourceChange& other : tryout.changes | std::views::drop(1))
            remarks << printable(changeText(other));
        for (const UntriedSwap& untried : tryout.untried)
            remarks << printable(untriedText(untried));
        for (const std::vector<std::string>& texts : {remarksOn(tryout, Audience::Screen), tryout.warnings})
            std::ranges::transform(texts, std::back_inserter(remarks), printable);
        setParagraph(m_remarks, remarks.join("\n\n"));
    }

    void exportFigure()
    {
        Poster poster = m_result->poster;
        poster.chart = m_view->chart();
        poster.viewport = m_view->viewport();
        poster.theme = &appTheme();
        bench().saver.exportPicture(std::move(poster), "swaps");
    }

    void exportReport()
    {
        askWhereToSave(this, "Export report", "swaps", {{"Web page", "html"}},
                       [this, result = m_result](const std::filesystem::path& path) {
                           bench().saver.write(path, [result](const std::stop_token&) {
                               return tryoutHtml(result->tryout, result->command,
                                                 svgOf(drawingOf(result->poster)));
                           });
                       });
    }

    RecordRequest m_recorded;
    std::shared_ptr<const Result> m_result;
    QLineEdit* m_program = lineEdit("tryProgram", "Program", "The program and its arguments");
    QLineEdit* m_check = lineEdit("tryCheck", "Check", "None, or a command");
    QLineEdit* m_duration = lineEdit("tryDuration", "End each run after", "Never, or 10 s");
    QLineEdit* m_range = lineEdit("tryRange", "Time this NVTX range", "A step, or an NVTX range's name");
    QSpinBox* m_repeats = new QSpinBox;
    std::map<Swap, QCheckBox*> m_swaps;
    QLabel* m_drops = paragraph({}, "caution");
    TableView* m_table = new TableView{"Trials", trialColumns()};
    TimelineView* m_view = new TimelineView;
    QLabel* m_verdict = paragraph();
    QLabel* m_change = paragraph();
    SourceView* m_source = new SourceView;
    QTextEdit* m_code = codeBlock("tryFix", "The change");
    QLabel* m_ordering = paragraph({}, "caution");
    QLabel* m_remarks = paragraph({}, "quiet");
};

} // namespace

ExperimentPage* makeTryPage(const Workbench& bench)
{
    return new TryPage{bench};
}

void aimTryPage(ExperimentPage& page, CauseSet causes)
{
    dynamic_cast<TryPage&>(page).aim(causes);
}

QString describeTry(const RunEntry& entry, CauseSet causes)
{
    QStringList names;
    if (entry.run->info().source == Source::Gpu && !entry.run->isLabRun()) {
        for (const Swap swap : swapsAgainst(causes))
            names << toQt(nameOf(swap));
    }
    return names.isEmpty() ? QString{} : "as written, and under " + names.join(" or ");
}

} // namespace streamscope
