// One or two knobs over lists of values, charted as the points come in.
#include "document/qt_text.h"
#include "experiments/experiments.h"
#include "experiments/sweep_chart.h"
#include "panels/look.h"

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

namespace streamscope {
namespace {

constexpr int redrawMilliseconds = 100;

QString usualValues(const Knob& knob)
{
    QStringList values;
    for (const std::string_view choice : knob.choices)
        values << toQt(choice);
    if (knob.type == KnobType::Sizes)
        values = {"256 KiB", "1 MiB", "4 MiB", "16 MiB"};
    if (knob.type == KnobType::Iterations)
        values = {"1", "4", "16", "64"};
    if (knob.type == KnobType::Switch)
        values = {"false", "true"};
    if (knob.type == KnobType::Count) {
        for (std::int64_t value = knob.least; value <= std::min<std::int64_t>(knob.most, 32); value *= 2) {
            values << QString::number(value);
            if (value == 0)
                break;
        }
    }
    return values.join(", ");
}

class SweepPage final : public ExperimentPage {
public:
    explicit SweepPage(const Workbench& workbench) : ExperimentPage(workbench)
    {
        auto* grid = new QGridLayout;
        grid->setColumnStretch(2, 1);
        addAxis(*grid, "Sweep", "streams");
        addAxis(*grid, "and", "allocation");
        m_passes->setObjectName("passes");
        m_passes->setAccessibleName("Passes for each point");
        m_passes->setRange(1, 99);
        m_passes->setValue(3);
        m_passes->setSuffix(" passes each");
        for (std::size_t index = 0; index < enumNames<SweepMetric>.size(); ++index)
            m_metric->addItem(labelOf(static_cast<SweepMetric>(index)));
        m_form->addItems({"Heat map", "Lines"});
        for (QComboBox* box : {m_metric, m_form}) {
            box->setMinimumContentsLength(9);
            connect(box, &QComboBox::currentIndexChanged, this, &SweepPage::restyle);
        }
        m_run = addButton("runSweep", "Run the sweep", [this] { run(); }, true);
        controls().removeWidget(m_run);
        grid->addWidget(m_passes, 0, 3);
        grid->addWidget(m_run, 1, 3);
        grid->setColumnMinimumWidth(4, 10);
        grid->addWidget(m_metric, 0, 5);
        grid->addWidget(m_form, 1, 5);
        controls().addLayout(grid, 1);
        addExport("exportSweep", "Export…", [this] { exportResult(); });
        setBody(m_chart);
        setStatus("Choose one knob or two, and their values with commas between them. The other knobs stay "
                  "as they are on the left.");
        connect(m_chart, &SweepChart::pointChosen, this, &SweepPage::openPoint);
    }

private:
    struct AxisEditor {
        QComboBox* knob;
        QLineEdit* values;
    };

    void addAxis(QGridLayout& grid, const QString& label, std::string_view key)
    {
        const bool isFirst = m_axes.empty();
        const AxisEditor axis{isFirst ? comboBox("firstKnob", "First knob")
                                      : comboBox("secondKnob", "Second knob"),
                              isFirst ? lineEdit("firstValues", "First knob's values")
                                      : lineEdit("secondValues", "Second knob's values")};
        axis.knob->setMinimumContentsLength(12);
        if (!isFirst)
            axis.knob->addItem("nothing else");
        for (const Knob& knob : allKnobs())
            axis.knob->addItem(toQt(knob.label), toQt(knob.key));
        const auto suggest = [axis] {
            const QString chosen = axis.knob->currentData().toString();
            axis.values->setEnabled(!chosen.isEmpty());
            axis.values->setText(chosen.isEmpty() ? "" : usualValues(knobNamed(chosen.toStdString())));
            axis.values->setCursorPosition(0);
        };
        axis.knob->setCurrentIndex(axis.knob->findData(toQt(key)));
        suggest();
        connect(axis.knob, &QComboBox::currentIndexChanged, this, suggest);
        connect(axis.values, &QLineEdit::returnPressed, this, [this] { m_run->click(); });
        const int row = isFirst ? 0 : 1;
        grid.addWidget(plainLabel(label), row, 0);
        grid.addWidget(axis.knob, row, 1);
        grid.addWidget(axis.values, row, 2);
        m_axes.push_back(axis);
    }

    void run()
    {
        std::vector<SweepAxis> axes;
        for (const AxisEditor& axis : m_axes) {
            if (axis.values->isEnabled())
                axes.push_back(SweepAxis::of(axis.knob->currentData().toString().toStdString(),
                                             axis.values->text().toStdString()));
        }
        const Sweep planned{bench().lab.request(), std::move(axes), m_passes->value()};
        m_sweep = planned;
        m_source = printable(bench().draft.file().id);
        restyle();
        setHasResult(true);
        const auto work = [this, planned](const Task& task) {
            Sweep sweep = planned;
            sweep.run(task.measure, [&](std::size_t index, const SweepPoint& point, double fraction) {
                task.reach(fraction);
                task.deliver([this, index, point] {
                    m_sweep->setPoint(index, point);
                    if (!m_redraw.isActive())
                        m_redraw.start(redrawMilliseconds, this);
                });
            });
            return true;
        };
        launch("Running " + toQt(counted(planned.points().size(), "point")) + "…", work,
               [this](bool) { showOutcome(); });
    }

    void timerEvent(QTimerEvent* /*event*/) override
    {
        m_redraw.stop();
        restyle();
    }

    void showOutcome()
    {
        restyle();
        const auto hasFailed = [](const SweepPoint& point) { return !point.failure.empty(); };
        const auto failed = std::ranges::find_if(m_sweep->points(), hasFailed);
        if (failed == m_sweep->points().end()) {
            setStatus(m_sweep->isOfWallAlone() ? "Click a point to take up its knobs."
                                               : "Click a point to open its timeline.");
            return;
        }
        setStatus(QString{"%1 could not run. At %2: %3"}.arg(
                      toQt(counted(std::ranges::count_if(m_sweep->points(), hasFailed), "point")),
                      toQt(m_sweep->nameOf(failed - m_sweep->points().begin())), sentence(failed->failure)),
                  "caution");
    }

    void restyle() override
    {
        if (!m_sweep)
            return;
        m_form->setEnabled(m_sweep->axes().size() == 2);
        m_metric->setEnabled(!m_sweep->isOfWallAlone());
        if (m_sweep->isOfWallAlone())
            m_metric->setCurrentIndex(static_cast<int>(SweepMetric::Wall));
        m_chart->showSweep(*m_sweep,
                           {static_cast<SweepMetric>(m_metric->currentIndex()),
                            static_cast<SweepForm>(m_form->currentIndex())},
                           appTheme());
    }

    void openPoint(std::size_t index)
    {
        if (const SweepPoint& point = m_sweep->points()[index]; point.trial)
            openAsRun(point.trial->typical, m_source + ", " + toQt(m_sweep->nameOf(index)), point.workload);
    }

    void exportResult()
    {
        bench().saver.exportBytes("Export the sweep", "sweep " + m_source,
                                  {{"Chart as PNG", "png"},
                                   {"Chart as SVG", "svg"},
                                   {"Chart as PDF", "pdf"},
                                   {"Figures as CSV", "csv"}},
                                  [this](const std::filesystem::path& path) {
                                      const bool isTable = lowercase(path.extension().string()) == ".csv";
                                      return isTable ? m_sweep->csv() : m_chart->picture(path);
                                  });
    }

    std::vector<AxisEditor> m_axes;
    QSpinBox* m_passes = new QSpinBox;
    QComboBox* m_metric = comboBox("metric", "Figure to chart");
    QComboBox* m_form = comboBox("form", "Kind of chart");
    QPushButton* m_run = nullptr;
    SweepChart* m_chart = new SweepChart;
    std::optional<Sweep> m_sweep;
    QString m_source;
    QBasicTimer m_redraw;
};

} // namespace

ExperimentPage* makeSweepPage(const Workbench& bench)
{
    return new SweepPage{bench};
}

} // namespace streamscope
