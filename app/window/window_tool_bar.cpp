#include "window/window_tool_bar.h"

#include "document/qt_text.h"
#include "panels/look.h"
#include "window/main_window.h"
#include "workload/lessons.h"

#include <QComboBox>
#include <QLabel>
#include <QMenu>
#include <QToolButton>

namespace streamscope {
namespace {

QString machineText(const LabControl& lab)
{
    const std::optional<Diagnosis>& diagnosis = lab.diagnosis();
    const Launcher& launcher = lab.options().launcher;
    if (lab.options().backend == Backend::Model)
        return "Model";
    if (!diagnosis)
        return "Looking for a GPU…";
    if (!diagnosis->canRunOnGpu())
        return lab.options().backend == Backend::Auto && !launcher.isRemote() ? "No GPU: model" : "No GPU";
    const auto index = std::min<std::size_t>(lab.request().workload.knobs.gpu, diagnosis->devices.size() - 1);
    return printable(diagnosis->devices.at(index).name) + (launcher.isRemote() ? ", remote" : "");
}

QToolButton* menuButton(QMenu* menu, const QString& name)
{
    auto* button = new QToolButton;
    button->setText(name);
    button->setAccessibleName(name);
    button->setMenu(menu);
    button->setPopupMode(QToolButton::InstantPopup);
    setTone(button, "menu");
    return button;
}

} // namespace

WindowToolBar::WindowToolBar(MainWindow& window, const QObject& commands, QMenu* machines,
                             QMenu* experimentMenu)
    : QToolBar("Tools"), m_window(window)
{
    const auto named = [&commands](const char* name) { return commands.findChild<QAction*>(name); };
    setMovable(false);
    setIconSize({16, 16});
    const auto addButton = [&](const char* name, Qt::ToolButtonStyle style = Qt::ToolButtonIconOnly) {
        addAction(named(name));
        auto* button = static_cast<QToolButton*>(widgetForAction(named(name)));
        button->setToolButtonStyle(style);
        button->setAccessibleName(named(name)->iconText());
        return button;
    };
    addButton("lessons");
    addButton("open");
    addButton("record");
    addLessonList();
    addSeparator();

    named("run")->setIcon(themedIcon("run", true));
    setTone(addButton("run", Qt::ToolButtonTextBesideIcon), "primary");
    addButton("live", Qt::ToolButtonTextBesideIcon);
    addButton("stop");
    addButton("freeze");
    addSeparator();
    m_machine = menuButton(machines, "Where workloads run");
    m_labTools = {named("run"), named("live"), addWidget(m_machine)};
    addWidget(menuButton(experimentMenu, "Experiments"));
    m_activity = plainLabel({}, "quiet");
    addWidget(m_activity);
    m_activity->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    addWidget(&m_window.search());
    for (const char* name : {"criticalPath", "pin"})
        addButton(name);
    named("exportPicture")->setIconText("Export");
    addButton("exportPicture", Qt::ToolButtonTextBesideIcon);
    connect(&window.draft(), &WorkloadDraft::changed, this, &WindowToolBar::showLesson);
    connect(&window, &MainWindow::pageChanged, this, &WindowToolBar::showLesson);
    showLesson();
}

void WindowToolBar::addLessonList()
{
    m_lessons = comboBox("lesson", "Lesson");
    m_lessons->setToolTip("The lesson or workload file that Run runs");
    m_lessons->setMinimumContentsLength(31);
    m_lessons->setMinimumWidth(140);
    m_lessons->setPlaceholderText("Choose a lesson");
    for (const WorkloadFile& lesson : lessons())
        m_lessons->addItem(toQt(lesson.title), toQt(lesson.id));
    connect(m_lessons, &QComboBox::activated, this, [this](int index) {
        if (const QString id = m_lessons->itemData(index).toString(); !id.isEmpty())
            m_window.opener().open({id});
    });
    addWidget(m_lessons);
}

void WindowToolBar::showLesson()
{
    const WorkloadDraft& draft = m_window.draft();
    const auto own = static_cast<int>(lessons().size());
    m_lessons->removeItem(own);
    if (!draft.isLesson())
        m_lessons->addItem(draft.path().empty() ? printable(draft.file().title)
                                                : fromPath(draft.path().filename()));
    if (!m_window.isOnLab())
        m_lessons->setCurrentIndex(-1);
    else
        m_lessons->setCurrentIndex(draft.isLesson() ? m_lessons->findData(toQt(draft.file().id)) : own);
}

void WindowToolBar::refresh()
{
    const LabControl& lab = m_window.lab();
    for (QAction* tool : m_labTools)
        tool->setVisible(m_window.hasWorkloadOnShow());
    m_machine->setText(literalMenuText(machineText(lab)));
    const QString obstacle = lab.diagnosis() ? sentence(lab.diagnosis()->obstacle()) : QString{};
    m_machine->setToolTip(
        literalHtml(obstacle.isEmpty() ? "Where workloads run, and what times them" : obstacle));
    m_activity->setText(lab.isStarting() ? "Starting…" : "");
}

} // namespace streamscope
