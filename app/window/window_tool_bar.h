#pragma once

#include <QToolBar>

class QComboBox;
class QLabel;
class QToolButton;

namespace streamscope {

class MainWindow;

/// The most used commands, the list of lessons, and where workloads run.
class WindowToolBar final : public QToolBar {
public:
    /// `commands` holds the actions, by name.
    WindowToolBar(MainWindow& window, const QObject& commands, QMenu* machines, QMenu* experimentMenu);

    /// After the window's state has changed.
    void refresh();

private:
    void addLessonList();
    void showLesson();

    MainWindow& m_window;
    QComboBox* m_lessons = nullptr;
    QToolButton* m_machine = nullptr;
    std::vector<QAction*> m_labTools;
    QLabel* m_activity = nullptr;
};

} // namespace streamscope
