#include "window/view_tabs.h"

#include "panels/look.h"

#include <QTabBar>
#include <QToolButton>

namespace streamscope {

ViewTabs::ViewTabs(QWidget* timeline, const Workbench& bench) : m_bench(bench)
{
    setAccessibleName("Views");
    setTabBarAutoHide(true);
    setTone(this, "bare");
    addTab(timeline, "Timeline");
}

void ViewTabs::open(const Experiment& experiment)
{
    auto* page = findChild<ExperimentPage*>(experiment.name);
    if (page == nullptr) {
        page = experiment.make(m_bench);
        page->setObjectName(experiment.name);
        page->setAccessibleName(experiment.title);
        QToolButton* close = iconButton("close", QString{"Close "} + experiment.title);
        close->setIconSize({10, 10});
        close->setFocusPolicy(Qt::NoFocus);
        tabBar()->setTabButton(addTab(page, experiment.title), QTabBar::RightSide, close);
        connect(close, &QToolButton::clicked, page, [this, page] { closeTab(page); });
        connect(page, &ExperimentPage::busyChanged, this, &ViewTabs::busyChanged);
        connect(page, &ExperimentPage::timelineRequested, this, [this] { setCurrentIndex(0); });
    }
    setCurrentWidget(page);
    if (!page->isBusy())
        page->begin();
}

void ViewTabs::closeTab(QWidget* page)
{
    static_cast<ExperimentPage*>(page)->cancel();
    page->setObjectName({});
    removeTab(indexOf(page));
    page->deleteLater();
}

bool ViewTabs::closeCurrent()
{
    const bool isExperiment = currentIndex() > 0;
    if (isExperiment)
        closeTab(currentWidget());
    return isExperiment;
}

const Experiment* ViewTabs::currentExperiment() const
{
    const auto* found = std::ranges::find_if(experiments, [this](const Experiment& experiment) {
        return currentWidget()->objectName() == experiment.name;
    });
    return found == experiments.end() ? nullptr : found;
}

bool ViewTabs::isBusy() const
{
    return std::ranges::any_of(findChildren<ExperimentPage*>(), &ExperimentPage::isBusy);
}

void ViewTabs::cancelAll()
{
    for (ExperimentPage* page : findChildren<ExperimentPage*>())
        page->cancel();
}

} // namespace streamscope
