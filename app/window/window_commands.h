#pragma once

#include <QKeySequence>
#include <QObject>

#include <functional>

class QAction;
class QMenu;

namespace streamscope {

class MainWindow;
class WindowToolBar;

/// The window's menus and shortcuts. Each action's object name is as given in window_commands.cpp.
class WindowCommands final : public QObject {
    Q_OBJECT

public:
    explicit WindowCommands(MainWindow& window);

    /// What the gallery offers beside the lessons.
    QList<QAction*> waysIn() const;

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Command {
        const char* name = "";
        QString text;
        QKeySequence keys;
        const char* icon = nullptr;
        QString help;
        /// Asked whenever the window's state changes. Always enabled without it.
        std::function<bool()> isEnabled;
        /// Makes it a switch.
        std::function<bool()> isOn;
    };

    void add(QMenu* menu, Command command, std::function<void(bool on)> act);
    QAction* named(const char* name) const;
    void addFileMenu();
    void addRunMenu();
    void addMachineMenu(QMenu* menu);
    void addExperimentMenu();
    void addViewMenu();
    void addSearching(QMenu* menu);
    void addSteps(QMenu* menu);
    void addPinning(QMenu* menu);
    void addColourMenu(QMenu* menu);
    void addAppearance(QMenu* menu);
    void addHelpMenu();
    void fillRecent(QMenu* menu);
    void refresh();

    MainWindow& m_window;
    std::function<bool()> m_hasRun;
    std::vector<std::pair<QAction*, Command>> m_commands;
    QMenu* m_experimentMenu = nullptr;
    QMenu* m_machineMenu = nullptr;
    WindowToolBar* m_toolBar = nullptr;
};

} // namespace streamscope
