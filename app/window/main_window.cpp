#include "window/main_window.h"

#include "document/exit_status.h"
#include "document/preferences.h"
#include "document/qt_text.h"
#include "panels/boxes.h"
#include "panels/dialogs.h"
#include "panels/file_dialogs.h"
#include "panels/gallery.h"
#include "panels/look.h"
#include "panels/swap_panel.h"
#include "panels/table_view.h"
#include "window/remembered_look.h"
#include "window/window_commands.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCloseEvent>
#include <QMimeData>
#include <QScreen>
#include <QSplitter>
#include <QStackedWidget>

namespace streamscope {
namespace {

constexpr const char* knobsChanged = "The knobs have changed since the run on show.";

QStringList localFiles(const QMimeData& data)
{
    QStringList files;
    for (const QUrl& url : data.urls()) {
        if (url.isLocalFile())
            files << url.toLocalFile();
    }
    return files;
}

} // namespace

MainWindow::MainWindow(const WindowStart& start)
    : m_theme(&applyPreferredTheme(1)),
      m_notices(new NoticeBar),
      m_search(new SearchBar),
      m_knobs(new WorkloadPanel{m_draft}),
      m_swaps(new SwapPanel{m_recorder}),
      m_left(fillFlush(new QWidget, inColumn({m_knobs, m_swaps}))),
      m_page(new RunPage{m_session, m_draft, *m_search}),
      m_pages(new QStackedWidget),
      m_opener(m_session, m_draft, *m_notices),
      m_saver(m_session, *m_notices, *this),
      m_tabs(new ViewTabs{m_page, {m_session, m_draft, m_lab, m_saver, m_recorder, m_page->study()}}),
      m_recordings(*this)
{
    setWindowIcon(appIcon());
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    m_page->setTheme(*m_theme);
    layOut((new WindowCommands{*this})->waysIn());
    resize(QSize{1500, 900}.boundedTo(screen()->availableSize() - QSize{0, 30}));
    restoreGeometry(preferences::geometry.get());
    m_firstLayout = layoutOf(*centralWidget());
    restoreLayout(*centralWidget(), preferences::splitters.get());

    connectLab();
    connect(&m_draft, &WorkloadDraft::edited, this, &MainWindow::followEdit);
    connect(&m_session, &Session::currentChanged, this, &MainWindow::followCurrentRun);
    connect(&m_opener, &Opener::aboutToOpenWorkload, this, [this] { m_isOpeningWorkload = true; });
    connect(&m_opener, &Opener::traceOpened, this, &MainWindow::showTimeline);
    connect(&m_opener, &Opener::warningsRequested, &m_page->tables(), &TablesPanel::showWarnings);
    connect(&m_recordings, &RecordingFlow::beganOrEnded, this, &MainWindow::followCurrentRun);
    const auto closeIfWaiting = [this] {
        if (!isBusy() && std::exchange(m_closesWhenIdle, false))
            close();
    };
    connect(&m_lab, &LabControl::ended, this, closeIfWaiting, Qt::QueuedConnection);
    connect(&m_recorder, &RecordControl::ended, this, closeIfWaiting, Qt::QueuedConnection);
    connect(m_page, &RunPage::failed, m_notices, &NoticeBar::postError);
    followCurrentRun();
    begin(start);
}

MainWindow::~MainWindow()
{
    // These refer to members, which would go before them.
    m_lab.disconnect();
    m_recorder.disconnect();
    m_tabs->disconnect(this);
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    delete findChild<WindowCommands*>();
    m_draft.disconnect();
    delete takeCentralWidget();
}

void MainWindow::layOut(const QList<QAction*>& waysIn)
{
    auto* gallery = new Gallery{waysIn};
    connect(gallery, &Gallery::lessonChosen, this, [this](const QString& id) { m_opener.open({id}); });

    connect(m_tabs, &QTabWidget::currentChanged, this, &MainWindow::followPage);

    m_pages->addWidget(makeSplitter("knobsAndViews", Qt::Horizontal, {{m_left, 250}, {m_tabs, 1100, 1}}));
    m_pages->addWidget(gallery);
    connect(m_pages, &QStackedWidget::currentChanged, this, &MainWindow::pageChanged);

    // At the bottom, in room that is kept for it, so that a message moves nothing.
    QSizePolicy keepsRoom = m_notices->sizePolicy();
    keepsRoom.setRetainSizeWhenHidden(true);
    m_notices->setSizePolicy(keepsRoom);
    setCentralWidget(fillFlush(new QWidget, inColumn({{m_pages, 1}, m_notices})));
}

void MainWindow::connectLab()
{
    connect(&m_lab, &LabControl::stateChanged, this, [this] {
        m_page->presenter().setLive(m_lab.isLive());
        if (m_lab.isActive()) {
            m_opener.cancelLessonTrace();
            m_notices->withdraw(knobsChanged);
        }
    });
    connect(&m_lab, &LabControl::diagnosed, this, &MainWindow::explainMissingGpu);
    connect(&m_lab, &LabControl::warned, this,
            [this](const QString& text) { m_notices->post({Severity::Warning, text}); });
    connect(&m_lab, &LabControl::ended, this, [this](RunNumber, const QString& failure) {
        if (!failure.isEmpty())
            m_notices->post({Severity::Error, failure, "Run again", [this] { run(); }});
    });
    connect(&m_lab.runner(), &LabRunner::chattered, this, [this](const QString& text) {
        // Without a launcher it would repeat what explainMissingGpu() has said.
        if (m_lab.options().launcher.isRemote() && !text.trimmed().isEmpty())
            m_notices->postBriefly(printable(text.trimmed().section('\n', -1).toStdString()));
    });
    connect(m_page, &RunPage::fixChosen, &m_lab, &LabControl::tryFix);
}

void MainWindow::restoreLauncher()
{
    const QVariantMap stored = preferences::labLauncher.get();
    const Launcher launcher = preferences::launcherFrom(stored);
    m_lab.setOptions({.launcher = launcher});
    m_labVariablesWithoutValue = preferences::variablesIn(stored);
    if (!stored.isEmpty()) // Scrubs any variables' values that the settings hold.
        preferences::labLauncher.set(preferences::stored(launcher, m_labVariablesWithoutValue));
}

void MainWindow::begin(const WindowStart& start)
{
    if (start.run) {
        beginRun(*start.run, start.output);
        return;
    }
    restoreLauncher();
    if (start.record) {
        const auto passOnStatus = [this](const RecordEnd& end) { m_exitStatus = exit_status::of(end); };
        connect(&m_recorder, &RecordControl::programEnded, this, passOnStatus, Qt::SingleShotConnection);
        m_recordings.record(*start.record);
        return;
    }
    QStringList arguments;
    for (const std::string& argument : start.arguments)
        arguments << toQt(argument);
    m_opener.open(arguments);
    if (m_session.entries().empty() && !m_opener.isLoading() && m_draft.path().empty())
        m_opener.showLessonTrace();
    if (arguments.isEmpty() && !preferences::hasLaunched.get())
        showGallery();
    preferences::hasLaunched.set(true);
    if (!m_labVariablesWithoutValue.isEmpty()) {
        m_notices->post({Severity::Warning,
                         "The lab runs without " + m_labVariablesWithoutValue.join(", ") +
                             ": the values of variables are not stored.",
                         "Set them…", [this] { chooseMachine(); }});
    }
}

void MainWindow::beginRun(const RunRequest& request, const std::filesystem::path& output)
{
    m_draft.restore(request.workload);
    m_lab.setOptions({request.backend, request.timing, request.launcher, request.profile});
    const auto finish = [this, output](RunNumber number, const QString& failure) {
        const RunEntry* entry = m_session.find(number);
        m_exitStatus = entry == nullptr || !failure.isEmpty() ? exit_status::gpuFailed : exit_status::done;
        if (m_exitStatus != exit_status::done || output.empty())
            return;
        m_exitStatus = exit_status::badInput;
        m_saver.saveAs(*entry, output, [this] { m_exitStatus = exit_status::done; });
    };
    connect(&m_lab, &LabControl::ended, this, finish, Qt::SingleShotConnection);
    m_exitStatus = exit_status::gpuFailed;
    m_lab.run();
}

void MainWindow::showGallery()
{
    m_pages->setCurrentIndex(1);
    m_pages->currentWidget()->setFocus();
}

bool MainWindow::showsGallery() const
{
    return m_pages->currentIndex() == 1;
}

void MainWindow::showTimeline()
{
    m_pages->setCurrentIndex(0);
    m_tabs->setCurrentWidget(m_page);
    m_page->setFocus();
}

void MainWindow::run(int passes)
{
    if (!m_knobs->commitTyping())
        return;
    if (m_notices->severity() == Severity::Error)
        m_notices->clear();
    showTimeline();
    // Taking in the typing may have started this very run.
    if (!m_lab.isStarting() || m_lab.isLive() || passes > 1)
        m_lab.run(passes);
}

void MainWindow::setLive(bool live)
{
    if (live && !m_knobs->commitTyping())
        return;
    if (live && m_notices->severity() == Severity::Error)
        m_notices->clear();
    if (live)
        showTimeline();
    m_lab.setLive(live);
}

bool MainWindow::isBusy() const
{
    return m_lab.isActive() || m_recorder.isActive() || m_tabs->isBusy();
}

void MainWindow::stop()
{
    m_lab.stop();
    m_recorder.stop();
    m_tabs->cancelAll();
}

void MainWindow::openExperiment(const Experiment& experiment)
{
    m_pages->setCurrentIndex(0);
    if (m_knobs->commitTyping())
        m_tabs->open(experiment);
}

void MainWindow::removeCurrentRun()
{
    const RunEntry entry = *m_session.current();
    if (entry.isLive)
        stop();
    m_session.remove(entry.number);
    if (entry.isUnsavedMeasurement()) {
        m_notices->post(
            {Severity::Info, "Removed " + entry.title() + ", which was not saved.", "Undo", [this, entry] {
                 RunEntry back = entry;
                 back.isLive = false;
                 back.running = nullptr;
                 m_session.add(std::move(back));
             }});
    }
}

void MainWindow::followEdit()
{
    const bool isNewWorkload = std::exchange(m_isOpeningWorkload, false);
    if (isNewWorkload)
        showTimeline();
    if (m_lab.isLive())
        return;
    const RunEntry* shown = m_session.current();
    const bool hasRunIt = m_lab.isActive() || (shown != nullptr && shown->wasRunHere);
    if (isNewWorkload) {
        m_lab.stop();
        if (!m_opener.showLessonTrace())
            m_session.setCurrent(RunNumber::None);
    } else if (m_tabs->isBusy()) {
        return;
    } else if (hasRunIt && preferences::runsOnChange.get()) {
        m_lab.run();
    } else if ((hasRunIt || !m_opener.showLessonTrace()) && shown != nullptr) {
        m_notices->post({Severity::Info, knobsChanged, "Run", [this] { run(); }});
        return;
    }
    m_notices->withdraw(knobsChanged);
}

void MainWindow::followCurrentRun()
{
    const RunEntry* entry = m_session.current();
    setWindowTitle(entry ? entry->name + " – Streamscope" : "Streamscope");
    // While the lab runs, the knobs may be ahead of the run that it has just begun.
    if (entry != nullptr && entry->workload && !m_lab.isActive())
        m_draft.restore(*entry->workload);
    followPage();
    m_notices->withdraw(knobsChanged);
    m_page->setAwaitsProgram(m_recorder.isWaiting());
}

bool MainWindow::isOnLab() const
{
    const RunEntry* entry = m_session.current();
    const Experiment* experiment = m_tabs->currentExperiment();
    const bool isOfLab = entry != nullptr ? entry->workload.has_value() : !m_recorder.isActive();
    return experiment != nullptr ? experiment->usesKnobs : isOfLab;
}

void MainWindow::followPage()
{
    const bool showsSwaps = m_recorder.isActive() && !isOnLab() && m_tabs->currentExperiment() == nullptr;
    m_knobs->setVisible(isOnLab());
    m_swaps->setVisible(showsSwaps);
    m_left->setVisible(m_showsControls && (isOnLab() || showsSwaps));
    emit pageChanged();
}

void MainWindow::explainMissingGpu()
{
    const Diagnosis& diagnosis = *m_lab.diagnosis();
    const auto failed = std::ranges::find(diagnosis.checks, false, &Check::ok);
    // Someone who has come with a trace needs no GPU.
    if (diagnosis.canRunOnGpu() || failed == diagnosis.checks.end() ||
        m_lab.options().backend != Backend::Auto || m_notices->severity() != Severity::Info ||
        m_opener.isLoading() || !isOnLab())
        return;
    const auto setUp = [this] { chooseMachine(); };
    if (m_lab.options().launcher.isRemote()) {
        m_notices->post({Severity::Warning, sentence(diagnosis.obstacle()), "Change the machine…", setUp});
        return;
    }
    m_notices->post(
        {Severity::Info,
         "No GPU, so the lessons show recordings from a real one, and Run predicts with a model. " +
             sentence(failed->finding),
         "Set up a GPU…", setUp});
}

void MainWindow::chooseMachine()
{
    askForLauncher(this, m_lab.options().launcher, m_labVariablesWithoutValue,
                   [this](const Launcher& launcher) {
                       m_labVariablesWithoutValue.clear();
                       LabOptions options = m_lab.options();
                       options.launcher = launcher;
                       preferences::labLauncher.set(preferences::stored(launcher));
                       m_lab.setOptions(options);
                   });
}

void MainWindow::saveWorkload()
{
    if (!m_knobs->commitTyping())
        return;
    askWhereToSave(this, "Save the knobs as a workload", m_draft.name(), {{"Workload", "toml"}},
                   [this](const std::filesystem::path& path) {
                       m_saver.write(
                           path, [text = toToml(m_draft.workload())](const std::stop_token&) { return text; },
                           [this, path] {
                               m_opener.openWorkload(fromPath(path));
                               m_notices->post(
                                   {.text = "Saved " + fromPath(path) +
                                            ". Edit it in any editor: the window follows the file."});
                           });
                   });
}

void MainWindow::setTheme(const QString& name)
{
    preferences::theme.set(name);
    applyLook();
}

void MainWindow::setPresenting(bool presenting)
{
    m_page->setPresenting(presenting);
    setShowsControls(!presenting);
    applyLook();
}

void MainWindow::setShowsControls(bool shows)
{
    m_showsControls = shows;
    followPage();
}

void MainWindow::renameCurrentRun()
{
    askForRunName(this, m_session.current()->name,
                  [this, number = m_session.currentNumber()](const QString& name) {
                      m_session.change(number, [&name](RunEntry& entry) { entry.name = name; });
                  });
}

void MainWindow::applyLook()
{
    const double magnification = m_page->isPresenting() ? presentationMagnification : 1;
    m_theme = &applyPreferredTheme(magnification);
    m_knobs->setMagnification(magnification);
    m_page->setTheme(*m_theme);
}

void MainWindow::resetLayout()
{
    restoreLayout(*centralWidget(), m_firstLayout);
    m_page->timeline().setLanes({});
    setPresenting(m_page->isPresenting());
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    // A run is saved as it ends, which takes at most a second. A recorded program runs on.
    stop();
    if (isBusy()) {
        m_closesWhenIdle = true;
        event->ignore();
        return;
    }
    m_saver.finish();
    if (!m_mayDiscard && std::ranges::any_of(m_session.entries(), &RunEntry::isUnsavedMeasurement)) {
        askAboutUnsavedRuns();
        event->ignore();
        return;
    }
    preferences::geometry.set(saveGeometry());
    preferences::splitters.set(layoutOf(*centralWidget()));
}

void MainWindow::askAboutUnsavedRuns()
{
    const auto count = std::ranges::count_if(m_session.entries(), &RunEntry::isUnsavedMeasurement);
    const auto closeSoon = [this] { QMetaObject::invokeMethod(this, &QWidget::close, Qt::QueuedConnection); };
    const auto discard = [this, closeSoon] {
        m_mayDiscard = true;
        closeSoon();
    };
    askWhetherToSave(this, count, [this, closeSoon] { m_saver.saveMeasuredRuns(closeSoon); }, discard);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (!localFiles(*event->mimeData()).isEmpty())
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event)
{
    m_opener.open(localFiles(*event->mimeData()));
    event->acceptProposedAction();
}

} // namespace streamscope
