#pragma once

#include "document/lab_control.h"
#include "document/record_control.h"
#include "document/setting_rows.h"
#include "panels/saver.h"
#include "panels/workload_panel.h"
#include "window/launch.h"
#include "window/opener.h"
#include "window/recording_flow.h"
#include "window/run_page.h"
#include "window/view_tabs.h"

#include <QMainWindow>

class QStackedWidget;

namespace streamscope {

/// Owns the open runs and the workload, and joins the panels to them. Its commands are in window_commands.h.
class MainWindow final : public QMainWindow {
    Q_OBJECT

public:
    /// Throws InputError where the lessons are missing.
    explicit MainWindow(const WindowStart& start = {});
    ~MainWindow() override;

    Session& session() { return m_session; }
    WorkloadDraft& draft() { return m_draft; }
    LabControl& lab() { return m_lab; }
    RecordControl& recorder() { return m_recorder; }
    RecordingFlow& recordings() { return m_recordings; }
    ViewTabs& tabs() const { return *m_tabs; }
    Opener& opener() { return m_opener; }
    Saver& saver() { return m_saver; }
    NoticeBar& notices() const { return *m_notices; }
    SearchBar& search() const { return *m_search; }
    WorkloadPanel& knobs() const { return *m_knobs; }
    RunPage& page() const { return *m_page; }
    /// As runWindow() returns it.
    int exitStatus() const { return m_exitStatus; }

    void showGallery();
    bool showsGallery() const;
    void showTimeline();
    /// Whether what is on show has to do with the knobs, as a trace of another program has not.
    bool isOnLab() const;
    /// Both first take in what is typed into a knob, and do nothing if that is refused.
    void run(int passes = 1);
    void setLive(bool live);
    bool isBusy() const;
    void stop();
    bool hasWorkloadOnShow() const { return isOnLab() || m_lab.isActive(); }
    /// Can be undone for a measurement that is not saved.
    void removeCurrentRun();
    void renameCurrentRun();
    /// The panel on the left, where there is anything to control.
    bool showsControls() const { return m_showsControls; }
    void setShowsControls(bool shows);
    void openExperiment(const Experiment& experiment);
    void chooseMachine();
    void saveWorkload();
    /// "light", "dark", or empty to follow the desktop.
    void setTheme(const QString& name);
    void setPresenting(bool presenting);
    void resetLayout();

signals:
    /// The gallery, a tab or the knobs have come or gone.
    void pageChanged();

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void layOut(const QList<QAction*>& waysIn);
    void connectLab();
    void begin(const WindowStart& start);
    void beginRun(const RunRequest& request, const std::filesystem::path& output);
    void restoreLauncher();
    void followPage();
    void followEdit();
    void followCurrentRun();
    void explainMissingGpu();
    void applyLook();
    void askAboutUnsavedRuns();

    Session m_session;
    WorkloadDraft m_draft;
    LabControl m_lab{m_session, m_draft};
    RecordControl m_recorder{m_session};
    SettingRows m_settingRows{m_session};
    QStringList m_labVariablesWithoutValue;
    const Theme* m_theme; ///< Before the widgets, which take the application's font as they are made.
    NoticeBar* m_notices;
    SearchBar* m_search;
    WorkloadPanel* m_knobs;
    QWidget* m_swaps;
    QWidget* m_left; ///< Holds those two.
    RunPage* m_page;
    QStackedWidget* m_pages;
    Opener m_opener;
    Saver m_saver;
    ViewTabs* m_tabs;
    RecordingFlow m_recordings;
    QVariantMap m_firstLayout;

    bool m_isOpeningWorkload = false;
    bool m_closesWhenIdle = false;
    bool m_mayDiscard = false;
    bool m_showsControls = true;
    int m_exitStatus = 0;
};

} // namespace streamscope
