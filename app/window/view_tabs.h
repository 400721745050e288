#pragma once

#include "experiments/experiments.h"

#include <QTabWidget>

namespace streamscope {

/// The timeline, and a tab for each experiment that has been opened. Alone, the timeline has no tab.
class ViewTabs final : public QTabWidget {
    Q_OBJECT

public:
    ViewTabs(QWidget* timeline, const Workbench& bench);

    void open(const Experiment& experiment);
    /// False where the timeline is on show.
    bool closeCurrent();
    /// Null while the timeline is on show.
    const Experiment* currentExperiment() const;
    bool isBusy() const;
    void cancelAll();

signals:
    void busyChanged();

private:
    void closeTab(QWidget* page);

    Workbench m_bench;
};

} // namespace streamscope
