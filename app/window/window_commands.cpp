#include "window/window_commands.h"

#include "document/preferences.h"
#include "document/qt_text.h"
#include "panels/dialogs.h"
#include "panels/file_dialogs.h"
#include "panels/look.h"
#include "panels/table_view.h"
#include "window/main_window.h"
#include "window/window_tool_bar.h"

#include <QApplication>
#include <QKeyEvent>
#include <QMenuBar>

namespace streamscope {
WindowCommands::WindowCommands(MainWindow& window)
    : QObject(&window), m_window(window), m_hasRun([&window] {
          return window.session().current() != nullptr && !window.showsGallery() &&
                 window.tabs().currentExperiment() == nullptr;
      })
{
    addFileMenu();
    addRunMenu();
    addExperimentMenu();
    addViewMenu();
    addHelpMenu();
    m_toolBar = new WindowToolBar{window, *this, m_machineMenu, m_experimentMenu};
    window.addToolBar(m_toolBar);
    connect(&window, &MainWindow::pageChanged, this, &WindowCommands::refresh);
    connect(&window.lab(), &LabControl::stateChanged, this, &WindowCommands::refresh);
    connect(&window.recorder(), &RecordControl::stateChanged, this, &WindowCommands::refresh);
    connect(&window.tabs(), &ViewTabs::busyChanged, this, &WindowCommands::refresh);
    connect(&window.session(), &Session::listChanged, this, &WindowCommands::refresh);
    connect(&window.session(), &Session::currentChanged, this, &WindowCommands::refresh);
    connect(&window.page().highlighter(), &Highlighter::changed, this, &WindowCommands::refresh);
    connect(&window.page().timeline(), &TimelineView::stepsChanged, this, &WindowCommands::refresh);
    connect(qApp, &QApplication::focusChanged, this, [this](QWidget*, QWidget* focus) {
        if (focus != nullptr && focus->window() == &m_window)
            focus->installEventFilter(this);
    });
    refresh();
}

bool WindowCommands::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (event->type() != QEvent::ShortcutOverride)
        return false;
    // On X11 an editor that has the focus would keep Ctrl+E for itself, to go to the end of the line.
    const auto& key = *static_cast<QKeyEvent*>(event);
    const QKeySequence keys{key.keyCombination()};
    return key.modifiers().testFlag(Qt::ControlModifier) &&
           std::ranges::any_of(m_commands, [&keys](const auto& entry) { return entry.second.keys == keys; });
}

QList<QAction*> WindowCommands::waysIn() const
{
    return {named("record"), named("open")};
}

QAction* WindowCommands::named(const char* name) const
{
    return findChild<QAction*>(name);
}

void WindowCommands::add(QMenu* menu, Command command, std::function<void(bool on)> act)
{
    auto* action = new QAction{command.text, this};
    action->setObjectName(command.name);
    action->setShortcut(command.keys);
    action->setCheckable(static_cast<bool>(command.isOn));
    action->setIconVisibleInMenu(false);
    if (command.icon != nullptr)
        action->setIcon(themedIcon(command.icon));
    const QString keys =
        command.keys.isEmpty() ? "" : " (" + command.keys.toString(QKeySequence::NativeText) + ')';
    // There is no status bar: this names it in the list of shortcuts, where a submenu's text says too little.
    action->setStatusTip(menu->parent() == m_window.menuBar() ? action->iconText() : command.help);
    action->setToolTip((command.help.isEmpty() ? action->toolTip() : command.help) + keys);
    connect(action, &QAction::triggered, this, [this, act = std::move(act)](bool on) {
        act(on);
        refresh();
    });
    menu->addAction(action);
    m_commands.emplace_back(action, std::move(command));
}

void WindowCommands::addFileMenu()
{
    QMenu* menu = m_window.menuBar()->addMenu("&File");
    Saver& saver = m_window.saver();
    const auto shown = [this] { return m_window.session().current(); };
    const auto poster = [this] { return m_window.page().poster(); };
    const auto studied = [this, shown] {
        const ScopePtr& scope = m_window.page().study().scope();
        return scope && scope->range ? scope->part : shown()->run;
    };
    add(menu,
        {.name = "lessons",
         .text = "Lesso&ns",
         .keys = {"Ctrl+H"},
         .icon = "home",
         .help = "The gallery of lessons",
         .isOn = [this] { return m_window.showsGallery(); }},
        [this](bool on) { on ? m_window.showGallery() : m_window.showTimeline(); });
    add(menu, {"open", "&Open a trace…", QKeySequence::Open, "open", "Open traces or a workload file"},
        [this](bool) {
            askWhatToOpen(&m_window, [this](const QStringList& files) { m_window.opener().open(files); });
        });
    add(menu,
        {"record",
         "Record a pro&gram…",
         {"Ctrl+R"},
         "record",
         "Record any CUDA program as it runs",
         [this] { return m_window.recorder().canStart(); }},
        [this](bool) { m_window.recordings().chooseProgram(); });
    QMenu* recent = menu->addMenu("Open &recent");
    recent->setObjectName("recent");
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { fillRecent(recent); });
    menu->addSeparator();
    add(menu, {.name = "save", .text = "&Save run…", .keys = QKeySequence::Save, .isEnabled = m_hasRun},
        [&saver](bool) { saver.saveRun(); });
    add(menu, {"saveWorkload", "Save knobs as a &workload…", {"Ctrl+Shift+S"}},
        [this](bool) { m_window.saveWorkload(); });
    menu->addSeparator();
    add(menu,
        {"exportPicture",
         "&Export picture…",
         {"Ctrl+E"},
         "export",
         "Export as PNG, SVG, PDF or GIF",
         m_hasRun},
        [&saver, shown, poster](bool) { saver.exportPicture(poster(), shown()->name); });
    add(menu,
        {.name = "copyPicture", .text = "&Copy picture", .keys = {"Ctrl+Shift+C"}, .isEnabled = m_hasRun},
        [&saver, poster](bool) { saver.copyPicture(poster()); });
    add(menu,
        {.name = "exportReport", .text = "Export re&port…", .keys = {"Ctrl+Shift+E"}, .isEnabled = m_hasRun},
        [this, &saver, shown, poster, studied](bool) {
            saver.exportReport(studied(), m_window.page().study().taken(), poster(), shown()->name);
        });
    add(menu, {.name = "exportData", .text = "Export &data…", .isEnabled = m_hasRun},
        [&saver, shown, studied](bool) { saver.exportData(studied()->sharedTrace(), shown()->name); });
    menu->addSeparator();
    add(menu,
        {.name = "closeRun",
         .text = "C&lose the run or tab",
         .keys = {"Ctrl+W"},
         .isEnabled = [this] { return m_hasRun() || m_window.tabs().currentExperiment() != nullptr; }},
        [this](bool) {
            if (!m_window.tabs().closeCurrent())
                m_window.removeCurrentRun();
        });
    add(menu, {"quit", "&Quit", {"Ctrl+Q"}}, [this](bool) { m_window.close(); });
}

void WindowCommands::fillRecent(QMenu* menu)
{
    menu->clear();
    for (const QString& file : preferences::recentFiles.get())
        menu->addAction(literalMenuText(file), this, [this, file] { m_window.opener().open({file}); });
    if (menu->isEmpty())
        menu->addAction("Files that you open or save are listed here")->setEnabled(false);
}

void WindowCommands::addRunMenu()
{
    QMenu* menu = m_window.menuBar()->addMenu("&Run");
    LabControl& lab = m_window.lab();
    Session& session = m_window.session();
    // With a trace on show, they would replace it with a workload that the user cannot see.
    const auto hasWorkload = [this] { return m_window.hasWorkloadOnShow(); };
    add(menu, {"run", "&Run", {Qt::Key_F5}, "run", "Make one timed pass", hasWorkload},
        [this](bool) { m_window.run(); });
    add(menu,
        {.name = "repeat",
         .text = QString{"Run %1 &times"}.arg(mostPassesKept),
         .keys = {"Ctrl+F5"},
         .isEnabled = hasWorkload},
        [this](bool) { m_window.run(static_cast<int>(mostPassesKept)); });
    add(menu,
        {.name = "live",
         .text = "&Live",
         .keys = {Qt::Key_F6},
         .icon = "live",
         .help = "Repeat the workload, and follow the knobs",
         .isEnabled = hasWorkload,
         .isOn = [&lab] { return lab.isLive(); }},
        [this](bool on) { m_window.setLive(on); });
    add(menu,
        {"stop",
         "&Stop",
         {"Shift+F5"},
         "stop",
         "Stop the run or the recording. A recorded program runs on",
         [this] { return m_window.isBusy(); }},
        [this](bool) { m_window.stop(); });
    add(menu,
        {.name = "endProgram",
         .text = "E&nd the recorded program…",
         .isEnabled = [this] { return m_window.recorder().hasProgram(); }},
        [this](bool) { m_window.recordings().endProgram(); });
    add(menu,
        {"freeze",
         "&Freeze",
         {Qt::Key_Space},
         "freeze",
         "Hold the view while the run goes on",
         [this, &session] { return m_hasRun() && (m_window.isBusy() || session.isFrozen()); },
         [&session] { return session.isFrozen(); }},
        [&session](bool on) { session.setFrozen(on); });
    menu->addSeparator();
    add(menu,
        {.name = "runsOnChange",
         .text = "Run again when a knob &changes",
         .isOn = [] { return preferences::runsOnChange.get(); }},
        [](bool on) { preferences::runsOnChange.set(on); });
    m_machineMenu = menu->addMenu("Run &on");
    addMachineMenu(m_machineMenu);
}

void WindowCommands::addMachineMenu(QMenu* menu)
{
    LabControl& lab = m_window.lab();
    const auto addChoice = [&]<typename Value>(const char* name, const QString& text,
                                               Value LabOptions::* option, Value value) {
        add(menu,
            {.name = name,
             .text = text,
             .isOn = [&lab, option, value] { return lab.options().*option == value; }},
            [&lab, option, value](bool) {
                LabOptions options = lab.options();
                options.*option = value;
                lab.setOptions(options);
            });
    };
    addChoice("backend:auto", "The GPU, or &else the model", &LabOptions::backend, Backend::Auto);
    addChoice("backend:gpu", "The &GPU only", &LabOptions::backend, Backend::Gpu);
    addChoice("backend:model", "The &model: a prediction", &LabOptions::backend, Backend::Model);
    menu->addSeparator();
    addChoice("timing:cupti", "Timed by &CUPTI: exact", &LabOptions::timing, Timing::Cupti);
    addChoice("timing:events", "Timed by CUDA e&vents: approximate", &LabOptions::timing, Timing::Events);
    addChoice("timing:off", "&Wall time only: no cost of recording", &LabOptions::timing, Timing::Off);
    menu->addSeparator();
    add(menu,
        {.name = "profile",
         .text = "Model another GPU, from a &profile…",
         .isOn = [&lab] { return !lab.options().profile.empty(); }},
        [this, &lab](bool on) {
            const auto use = [&lab](const std::filesystem::path& path) {
                LabOptions options = lab.options();
                options.profile = path.string();
                options.backend = path.empty() ? options.backend : Backend::Model;
                lab.setOptions(options);
            };
            on ? askForFile(&m_window, "A profile that streamscope calibrate wrote", use) : use({});
        });
    add(menu, {"machine", "C&hoose or check the machine…"}, [this](bool) { m_window.chooseMachine(); });
}

void WindowCommands::addExperimentMenu()
{
    m_experimentMenu = m_window.menuBar()->addMenu("E&xperiments");
    int key = Qt::Key_1;
    for (const Experiment& experiment : experiments) {
        add(m_experimentMenu, {experiment.name, experiment.menuText, {Qt::ALT | static_cast<Qt::Key>(key++)}},
            [this, &experiment](bool) { m_window.openExperiment(experiment); });
    }
}

void WindowCommands::addViewMenu()
{
    QMenu* menu = m_window.menuBar()->addMenu("&View");
    RunPage& page = m_window.page();
    addSearching(menu);
    add(menu, {.name = "fitAll", .text = "&Zoom to all", .keys = {"Ctrl+0"}, .isEnabled = m_hasRun},
        [&page](bool) { page.timeline().fitAll(); });
    menu->addSeparator();
    addSteps(menu);
    menu->addSeparator();

    Highlighter& highlighter = page.highlighter();
    using Path = Highlighter::CriticalPath;
    add(menu,
        {.name = "criticalPath",
         .text = "&Critical path",
         .keys = {"Ctrl+K"},
         .icon = "path",
         .help = "Pick out what decided the wall time",
         .isEnabled = m_hasRun,
         .isOn = [&highlighter] { return std::holds_alternative<Path>(highlighter.highlight()); }},
        [&highlighter](bool on) {
            highlighter.setHighlight(on ? Highlighter::Highlight{Path{}} : std::monostate{});
        });
    addPinning(menu);
    addColourMenu(menu->addMenu("Colour &by"));
    const auto setScrolling = [this, &page](bool on) {
        preferences::scrollsInLive.set(on);
        m_window.lab().runner().keepHistory(on);
        page.presenter().setScrolling(on);
    };
    add(menu,
        {.name = "scroll",
         .text = "&Scroll in Live",
         .keys = {"Ctrl+L"},
         .isOn = [] { return preferences::scrollsInLive.get(); }},
        setScrolling);
    setScrolling(preferences::scrollsInLive.get());
    menu->addSeparator();
    addAppearance(menu);
}

void WindowCommands::addSearching(QMenu* menu)
{
    RunPage& page = m_window.page();
    add(menu, {.name = "find", .text = "&Find spans", .keys = QKeySequence::Find, .isEnabled = m_hasRun},
        [this](bool) { m_window.search().begin(); });
    add(menu, {.name = "findNext", .text = "Find &next", .keys = {Qt::Key_F3}, .isEnabled = m_hasRun},
        [&page](bool) { page.goToMatch(false); });
    add(menu, {.name = "findPrevious", .text = "Find pre&vious", .keys = {"Shift+F3"}, .isEnabled = m_hasRun},
        [&page](bool) { page.goToMatch(true); });
}

void WindowCommands::addSteps(QMenu* menu)
{
    RunPage& page = m_window.page();
    TimelineView& view = page.timeline();
    const auto hasSteps = [this, &view] { return m_hasRun() && view.chart().steps() != nullptr; };
    const auto hasSlowSteps = [hasSteps, &view] {
        return hasSteps() && !view.chart().sections.front().steady->overview.slow.indices.empty();
    };
    add(menu, {.name = "nextStep", .text = "Ne&xt step", .keys = {Qt::Key_N}, .isEnabled = hasSteps},
        [&view](bool) { view.showNextStep(false); });
    add(menu, {.name = "previousStep", .text = "Prev&ious step", .keys = {Qt::Key_P}, .isEnabled = hasSteps},
        [&view](bool) { view.showNextStep(true); });
    add(menu,
        {.name = "nextSlowStep", .text = "Next s&low step", .keys = {"Shift+N"}, .isEnabled = hasSlowSteps},
        [&view](bool) { view.showNextSlowStep(); });
    add(menu, {.name = "typicalStep", .text = "T&ypical step", .keys = {Qt::Key_T}, .isEnabled = hasSteps},
        [&view](bool) { view.showTypicalStep(); });
    add(menu,
        {.name = "whole",
         .text = "Take the &whole trace",
         .help = "Figures, tables and findings of the whole trace, and not of its steady steps",
         .isOn = [&page] { return page.study().taken() == Taken::Whole; }},
        [&page](bool on) { page.setTaken(on ? Taken::Whole : Taken::SteadySteps); });
}

void WindowCommands::addPinning(QMenu* menu)
{
    Session& session = m_window.session();
    add(menu,
        {.name = "pin",
         .text = "Kee&p this run",
         .keys = {"Ctrl+P"},
         .icon = "pin",
         .help = "Keep this run under the others, on one time axis",
         .isEnabled = m_hasRun,
         .isOn =
             [&session] { return session.pinned() && session.pinned()->number == session.currentNumber(); }},
        [&session](bool on) { session.setPinned(on ? session.currentNumber() : RunNumber::None); });
    add(menu,
        {.name = "unpin",
         .text = "Let the kept r&un go",
         .keys = {"Ctrl+Shift+P"},
         .isEnabled = [&session] { return session.pinned() != nullptr; }},
        [&session](bool) { session.setPinned(RunNumber::None); });
    add(menu, {.name = "rename", .text = "R&ename this run…", .keys = {Qt::Key_F2}, .isEnabled = m_hasRun},
        [this](bool) { m_window.renameCurrentRun(); });
    TableView& runs = m_window.page().tables().runs();
    runs.addActions({named("pin"), named("unpin"), named("rename"), named("save"), named("closeRun")});
}

void WindowCommands::addColourMenu(QMenu* menu)
{
    RunPage& page = m_window.page();
    constexpr auto names = std::array{"colour:kind", "colour:stream", "colour:name", "colour:cause"};
    for (const ColourBy colourBy : {ColourBy::Kind, ColourBy::Stream, ColourBy::Name, ColourBy::Cause}) {
        add(menu,
            {.name = names.at(indexOf(colourBy)),
             .text = toQt(nameOf(colourBy)),
             .keys = {QString{"Ctrl+%1"}.arg(indexOf(colourBy) + 1)},
             .help = "Colour by " + toQt(nameOf(colourBy)).toLower(),
             .isOn = [&page, colourBy] { return page.timeline().chart().colourBy == colourBy; }},
            [&page, colourBy](bool) { page.setColourBy(colourBy); });
    }
}

void WindowCommands::addAppearance(QMenu* menu)
{
    QMenu* themes = menu->addMenu("&Theme");
    for (const auto& [name, text] :
         {std::pair{"theme:", "As the &desktop"}, {"theme:light", "&Light"}, {"theme:dark", "D&ark"}}) {
        const QString theme = QString{name}.section(':', 1);
        add(themes,
            {.name = name, .text = text, .isOn = [theme] { return preferences::theme.get() == theme; }},
            [this, theme](bool) { m_window.setTheme(theme); });
    }
    QMenu* panels = menu->addMenu("P&anels");
    add(panels,
        {.name = "panel:controls",
         .text = "&Knobs and allocation",
         .keys = {Qt::Key_F7},
         .help = "Show the knobs, or a program's allocation",
         .isOn = [this] { return m_window.showsControls(); }},
        [this](bool on) { m_window.setShowsControls(on); });
    const auto addPanel = [&](Command command, QWidget& panel) {
        command.isOn = [&panel] { return !panel.isHidden(); };
        add(panels, std::move(command), [&panel](bool on) { panel.setVisible(on); });
    };
    addPanel({.name = "panel:tables", .text = "&Tables", .keys = {Qt::Key_F8}, .help = "Show the tables"},
             m_window.page().tables());
    addPanel(
        {.name = "panel:findings", .text = "&Findings", .keys = {Qt::Key_F9}, .help = "Show the findings"},
        m_window.page().side());
    add(menu,
        {.name = "present",
         .text = "Presentation &mode",
         .keys = {Qt::Key_F11},
         .isOn = [this] { return m_window.page().isPresenting(); }},
        [this](bool on) { m_window.setPresenting(on); });
    add(menu, {"resetLayout", "&Reset layout and lanes"}, [this](bool) { m_window.resetLayout(); });
}

void WindowCommands::addHelpMenu()
{
    QMenu* menu = m_window.menuBar()->addMenu("&Help");
    add(menu, {"shortcuts", "&Shortcuts", {Qt::Key_F1}},
        [this](bool) { showShortcuts(&m_window, findChildren<QAction*>()); });
    add(menu, {"about", "&About Streamscope"}, [this](bool) { showAbout(&m_window); });
}

void WindowCommands::refresh()
{
    for (const auto& [action, command] : m_commands) {
        action->setEnabled(!command.isEnabled || command.isEnabled());
        action->setChecked(command.isOn && command.isOn());
    }
    m_window.search().setEnabled(m_hasRun());
    m_toolBar->refresh();
}

} // namespace streamscope
