#pragma once

#include "protocol/launcher.h"

#include <QDialog>

#include <functional>

class QAction;
class QFormLayout;
class QLabel;

namespace streamscope {

/// A form with Cancel and one other button. It stays open, and says why, while `apply` throws InputError.
class FormDialog : public QDialog {
public:
    FormDialog(QWidget* parent, const QString& title, const QString& introduction, const QString& acceptText);

    QFormLayout& form() const { return *m_form; }
    void setApply(std::function<void()> apply) { m_apply = std::move(apply); }
    void accept() override;

private:
    QFormLayout* m_form;
    QLabel* m_refusal;
    std::function<void()> m_apply;
};

void askForLauncher(QWidget* parent, const Launcher& launcher, const QStringList& variablesWithoutValue,
                    std::function<void(const Launcher&)> chosen);
/// As the window closes on this many measured runs that are not saved. Cancel calls neither.
void askWhetherToSave(QWidget* parent, std::size_t runs, std::function<void()> save,
                      std::function<void()> discard);
/// `again`: it has been asked to end, and has not.
void askWhetherToEnd(QWidget* parent, const QString& program, bool again, std::function<void()> end);
void askForRunName(QWidget* parent, const QString& name, std::function<void(const QString&)> chosen);
/// The chart's mouse and keys, and those of the actions.
void showShortcuts(QWidget* parent, const QList<QAction*>& actions);
void showAbout(QWidget* parent);

} // namespace streamscope
