#include "experiments/experiment_page.h"

#include "document/qt_text.h"
#include "panels/boxes.h"

#include <QEvent>

namespace streamscope {
namespace {

constexpr int progressSteps = 1000;

} // namespace

ExperimentPage::ExperimentPage(const Workbench& bench) : m_bench(bench)
{
    m_progress->setFixedWidth(160);
    m_progress->setTextVisible(false);
    m_cancel->setObjectName("cancel");
    QBoxLayout* line = inRow({{m_status, 1}, m_progress, m_cancel});
    line->addStrut(m_cancel->sizeHint().height());
    QBoxLayout* header = inColumn({inRow({{m_controls, 1}, emptyRoom, m_exports}), line});
    header->setContentsMargins(14, 10, 14, 6);
    header->setSpacing(6);
    fillFlush(this, inColumn({header, {m_body, 1}}));
    m_body->addWidget(new QWidget);
    setTone(m_body, "sheet");
    connect(m_cancel, &QPushButton::clicked, this, &ExperimentPage::cancel);
    showBusy();
}

QPushButton* ExperimentPage::addButton(const char* name, const QString& text, std::function<void()> act,
                                       bool isPrimary)
{
    auto* button = new QPushButton{text};
    button->setObjectName(name);
    setTone(button, isPrimary ? "primary" : "");
    connect(button, &QPushButton::clicked, this, [this, act = std::move(act)] {
        try {
            act();
        } catch (const InputError& error) {
            setStatus(sentence(error.what()), "worse");
        }
    });
    m_controls->addWidget(button, 0, Qt::AlignTop);
    m_buttons.push_back(button);
    return button;
}

void ExperimentPage::addExport(const char* name, const QString& text, std::function<void()> act)
{
    auto* button = new QPushButton{text};
    button->setObjectName(name);
    button->setEnabled(false);
    connect(button, &QPushButton::clicked, this, std::move(act));
    m_exports->addWidget(button, 0, Qt::AlignTop);
}

void ExperimentPage::setBody(QWidget* body)
{
    m_body->addWidget(body);
    m_controls->addStretch();
}

void ExperimentPage::setHasResult(bool hasResult)
{
    m_body->setCurrentIndex(hasResult ? 1 : 0);
    for (int index = 0; index < m_exports->count(); ++index)
        m_exports->itemAt(index)->widget()->setEnabled(hasResult);
}

void ExperimentPage::setStatus(const QString& text, const char* tone)
{
    m_status->setText(text);
    setTone(m_status, tone);
}

void ExperimentPage::changeEvent(QEvent* event)
{
    QFrame::changeEvent(event);
    if (event->type() == QEvent::StyleChange)
        restyle();
}

void ExperimentPage::cancel()
{
    if (!isBusy())
        return;
    m_jobs.cancel();
    setStatus("Cancelled.");
    showBusy();
}

ExperimentPage::Task ExperimentPage::taskFor(const std::stop_token& stop)
{
    const auto deliver = [this, stop](std::function<void()> action) {
        const auto unlessCancelled = [stop, action = std::move(action)] {
            if (!stop.stop_requested())
                action();
        };
        QMetaObject::invokeMethod(this, unlessCancelled, Qt::QueuedConnection);
    };
    const auto reach = [this, deliver](double fraction) {
        deliver([this, fraction] {
            m_progress->setRange(0, progressSteps);
            m_progress->setValue(qRound(fraction * progressSteps));
        });
    };
    return {[&runner = m_bench.lab.runner(), stop](RunRequest request) {
                return runner.measure(std::move(request), stop);
            },
            reach, deliver, stop};
}

void ExperimentPage::showBusy()
{
    m_progress->setVisible(isBusy());
    m_cancel->setVisible(isBusy());
    for (QPushButton* button : m_buttons)
        button->setEnabled(!isBusy());
    emit busyChanged();
}

bool ExperimentPage::lacksGpu() const
{
    const std::optional<Diagnosis>& diagnosis = m_bench.lab.diagnosis();
    return diagnosis && !diagnosis->canRunOnGpu();
}

RunRequest ExperimentPage::requestForGpu() const
{
    RunRequest request = m_bench.lab.request();
    request.backend = Backend::Gpu;
    return request;
}

void ExperimentPage::openAsRun(const TracePtr& trace, const QString& name, const Workload& workload)
{
    const auto entries = m_bench.session.entries();
    const auto listed =
        std::ranges::find(entries, trace, [](const RunEntry& entry) { return entry.run->sharedTrace(); });
    if (listed != entries.end()) {
        m_bench.session.setCurrent(listed->number);
        emit timelineRequested();
        return;
    }
    m_openings.cancel();
    m_openings.add([trace](const std::stop_token&) { return makeRun(trace, Arrival::Watched); },
                   [this, name, workload](RunPtr run) {
                       m_bench.session.add(
                           {.name = name, .run = std::move(run), .workload = workload, .wasRunHere = true});
                       emit timelineRequested();
                   },
                   [this](const QString& failure) { setStatus(failure, "worse"); });
}

} // namespace streamscope
