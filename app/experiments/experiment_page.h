#pragma once

#include "document/lab_control.h"
#include "document/record_control.h"
#include "document/study.h"
#include "lab/trial.h"
#include "panels/look.h"
#include "panels/saver.h"

#include <QBoxLayout>
#include <QFrame>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QStackedWidget>

namespace streamscope {

/// What every experiment works with. All of it outlives the pages.
struct Workbench {
    Session& session;
    WorkloadDraft& draft;
    LabControl& lab;
    Saver& saver;
    const RecordControl& recorder;
    const Study& study; ///< Of the run on the timeline.
};

/// A tab beside the timeline: a row of controls, a line of text, and a result that takes a while to get.
class ExperimentPage : public QFrame {
    Q_OBJECT

public:
    bool isBusy() const { return m_jobs.isBusy(); }
    void cancel();
    /// The user has chosen it from the menu, for the first time or again.
    virtual void begin() {}
    /// The line of text: what it does, how it went or why it failed.
    QString status() const { return m_status->text(); }

signals:
    void busyChanged();
    /// It has made a run the current one.
    void timelineRequested();

protected:
    /// What work on another thread may use.
    struct Task {
        Measure measure;
        std::function<void(double fraction)> reach;
        /// Runs a function on the page's thread, unless the work is cancelled first.
        std::function<void(std::function<void()>)> deliver;
        std::stop_token stop;
    };

    explicit ExperimentPage(const Workbench& bench);

    const Workbench& bench() const { return m_bench; }
    /// Buttons to the left of the progress bar go in here.
    QHBoxLayout& controls() const { return *m_controls; }
    /// Disabled while it is busy. A click that throws InputError shows why.
    QPushButton* addButton(const char* name, const QString& text, std::function<void()> act,
                           bool isPrimary = false);
    /// At the right, and enabled while there is a result.
    void addExport(const char* name, const QString& text, std::function<void()> act);
    void setBody(QWidget* body);
    void setHasResult(bool hasResult);
    void setStatus(const QString& text, const char* tone = "quiet");
    /// The window has another theme.
    virtual void restyle() {}
    void changeEvent(QEvent* event) override;

    /// `work(task)` runs elsewhere and must own what it reads. `done(result)` runs here.
    template <typename Work, typename Done>
    void launch(const QString& doing, Work work, Done done)
    {
        m_jobs.cancel();
        m_progress->setRange(0, 0);
        setStatus(doing);
        m_jobs.add(
            [this, work = std::move(work)](const std::stop_token& stop) { return work(taskFor(stop)); },
            [this, done = std::move(done)](auto&& result) {
                showBusy();
                done(std::forward<decltype(result)>(result));
            },
            [this](const QString& failure) {
                showBusy();
                setStatus(failure, "worse");
            });
        showBusy();
    }

    /// False until the search for one has ended.
    bool lacksGpu() const;
    /// The lab's request, for what the model cannot answer.
    RunRequest requestForGpu() const;
    /// Lists a pass among the runs, and shows it on the timeline.
    void openAsRun(const TracePtr& trace, const QString& name, const Workload& workload);

private:
    Task taskFor(const std::stop_token& stop);
    void showBusy();

    Workbench m_bench;
    QHBoxLayout* m_controls = new QHBoxLayout;
    QHBoxLayout* m_exports = new QHBoxLayout;
    QProgressBar* m_progress = new QProgressBar;
    QPushButton* m_cancel = new QPushButton{"Cancel"};
    QLabel* m_status = paragraph({}, "quiet");
    QStackedWidget* m_body = new QStackedWidget;
    std::vector<QPushButton*> m_buttons;
    JobQueue m_openings;
    JobQueue m_jobs;
};

} // namespace streamscope
