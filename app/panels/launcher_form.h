#pragma once

#include "document/job_queue.h"
#include "panels/look.h"
#include "protocol/launcher.h"

#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QWidget>

class QFormLayout;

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
    QLineEdit* m_folder = lineEdit("folder", "Folder", "The current folder");
    QPlainTextEdit* m_environment = new QPlainTextEdit;
    QLineEdit* m_command =
        lineEdit("launcher", "Launcher", "This machine; or ssh HOST, srun --gpus=1, docker exec -i NAME");
    QLineEdit* m_bundle =
        lineEdit("bundle", "Bundle", "Where the bundle is unpacked there, if it is not on the PATH");
    QLabel* m_result = paragraph({}, "quiet");
    JobQueue m_jobs;
};

} // namespace streamscope
