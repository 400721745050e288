#pragma once

#include "document/job_queue.h"
#include "protocol/launcher.h"

#include <QWidget>

class QFormLayout;
class QLabel;
class QLineEdit;
class QPlainTextEdit;

namespace streamscope {

/// Where a worker or a program runs, with a button that checks the GPU there.
class LauncherForm final : public QWidget {
public:
    /// Adds its rows to `form`, so that they line up with a dialog's own.
    explicit LauncherForm(QFormLayout& form);

    void setLauncher(const Launcher& launcher, const QStringList& variablesWithoutValue);
    /// Throws InputError for an open quote or a malformed variable.
    Launcher launcher() const;

    /// Asks what works where the form leads, and shows the answer.
    void check();

private:
    QLineEdit* m_folder;
    QPlainTextEdit* m_environment;
    QLineEdit* m_command;
    QLineEdit* m_bundle;
    QLabel* m_result;
    JobQueue m_jobs;
};

} // namespace streamscope
