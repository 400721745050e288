#include "panels/dialogs.h"

#include "base/installation.h"
#include "document/qt_text.h"
#include "document/span_facts.h"
#include "panels/boxes.h"
#include "panels/launcher_form.h"
#include "panels/look.h"

#include <QAction>
#include <QFormLayout>
#include <QInputDialog>
#include <QLabel>
#include <QMessageBox>
#include <QPushButton>

namespace streamscope {
namespace {

std::vector<Fact> chartControls()
{
    return {{"Wheel, W, S", "Zoom at the pointer"},
            {"Drag, A, D", "Pan"},
            {"F, double-click", "Zoom to the selection"},
            {"Home", "Zoom to all"},
            {"Click", "Select a span"},
            {"Arrow keys", "Select the next span or row"},
            {"Enter", "Go from a call to its work, and back"},
            {"Shift+drag", "Measure a range"},
            {"M", "Measure the selected span"},
            {"Esc", "Clear the range, selection and highlight"},
            {"Page Up, Page Down", "Scroll the lanes"},
            {"Alt+Up, Alt+Down", "Move the selected span's lane"},
            {"C, Shift+C", "Collapse its lane, or its group"},
            {"H", "Hide its lane"},
            {"Right-click, Menu", "The same as a menu"}};
}

QBoxLayout* listOf(const QString& title, std::span<const Fact> facts)
{
    auto* label = new QLabel{factsHtml(facts, appTheme().accent.name())};
    return inColumn({heading(title), label, emptyRoom});
}

} // namespace

FormDialog::FormDialog(QWidget* parent, const QString& title, const QString& introduction,
                       const QString& acceptText)
    : QDialog(parent), m_form(new QFormLayout), m_refusal(paragraph({}, "worse"))
{
    setWindowTitle(title);
    setAttribute(Qt::WA_DeleteOnClose);
    auto* cancel = new QPushButton{"Cancel"};
    auto* done = new QPushButton{acceptText};
    done->setObjectName("accept");
    done->setDefault(true);
    setTone(done, "primary");
    auto* column = new QVBoxLayout{this};
    column->setContentsMargins(16, 16, 16, 16);
    column->setSpacing(12);
    column->setSizeConstraint(QLayout::SetFixedSize);
    QLabel* opening = paragraph(introduction, "quiet");
    for (QLabel* label : {opening, m_refusal})
        label->setMinimumWidth(620);
    addAll(column, {opening, m_form, m_refusal, inRow({emptyRoom, cancel, done})});
    m_form->setSpacing(7);
    m_refusal->setObjectName("refusal");
    m_refusal->hide();
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(done, &QPushButton::clicked, this, &QDialog::accept);
}

void FormDialog::accept()
{
    try {
        m_apply();
        QDialog::accept();
    } catch (const InputError& error) {
        setParagraph(m_refusal, sentence(error.what()));
    }
}

void askForLauncher(QWidget* parent, const Launcher& launcher, const QStringList& variablesWithoutValue,
                    std::function<void(const Launcher&)> chosen)
{
    auto* dialog =
        new FormDialog{parent, "Where workloads run",
                       "To use a GPU in a server, give the command that leads there. That machine needs only "
                       "the unpacked Streamscope bundle and its CUDA Toolkit.",
                       "&Use"};
    auto* form = new LauncherForm{dialog->form()};
    form->setLauncher(launcher, variablesWithoutValue);
    if (!launcher.isRemote() && variablesWithoutValue.isEmpty())
        form->check();
    dialog->setApply([form, chosen = std::move(chosen)] { chosen(form->launcher()); });
    dialog->open();
}

void askWhetherToSave(QWidget* parent, std::size_t runs, std::function<void()> save,
                      std::function<void()> discard)
{
    auto* box = new QMessageBox{QMessageBox::NoIcon, "Close Streamscope",
                                toQt(counted(runs, "measured run is", "measured runs are")) + " not saved.",
                                QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, parent};
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->button(QMessageBox::Save)->setText(runs == 1 ? "&Save in a folder…" : "&Save all in a folder…");
    box->button(QMessageBox::Discard)->setText("Close &without saving");
    setTone(box->button(QMessageBox::Save), "primary");
    QObject::connect(box, &QDialog::finished, parent,
                     [save = std::move(save), discard = std::move(discard)](int choice) {
                         if (choice == QMessageBox::Save)
                             save();
                         else if (choice == QMessageBox::Discard)
                             discard();
                     });
    box->open();
}

void askWhetherToEnd(QWidget* parent, const QString& program, bool again, std::function<void()> end)
{
    auto* box = new QMessageBox{QMessageBox::NoIcon, "End the program",
                                again ? program + " has not ended. Kill it?" : "End " + program + '?',
                                QMessageBox::Yes | QMessageBox::Cancel, parent};
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::PlainText);
    box->setInformativeText(again ? "It gets SIGKILL, and can save nothing."
                                  : "It gets SIGTERM. Work that it has not saved may be lost.");
    box->button(QMessageBox::Yes)->setText(again ? "&Kill it" : "&End it");
    box->button(QMessageBox::Yes)->setObjectName("end");
    box->button(QMessageBox::Cancel)->setText("&Let it run");
    box->button(QMessageBox::Cancel)->setObjectName("letRun");
    box->setDefaultButton(QMessageBox::Cancel);
    setTone(box->button(QMessageBox::Cancel), "primary");
    QObject::connect(box, &QDialog::finished, parent, [end = std::move(end)](int choice) {
        if (choice == QMessageBox::Yes)
            end();
    });
    box->open();
}

void askForRunName(QWidget* parent, const QString& name, std::function<void(const QString&)> chosen)
{
    auto* dialog = new QInputDialog{parent};
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Rename run");
    dialog->setLabelText("Its name in the list, on the chart and in pictures:");
    dialog->setTextValue(name);
    QObject::connect(dialog, &QInputDialog::textValueSelected, parent,
                     [chosen = std::move(chosen)](const QString& typed) {
                         if (!typed.trimmed().isEmpty())
                             chosen(typed.simplified());
                     });
    dialog->open();
}

void showShortcuts(QWidget* parent, const QList<QAction*>& actions)
{
    // Made anew, in the theme that holds now.
    delete parent->findChild<QDialog*>("shortcutList");
    std::vector<Fact> commands;
    for (const QAction* action : actions) {
        if (!action->shortcut().isEmpty())
            commands.push_back({action->shortcut().toString(QKeySequence::NativeText), action->statusTip()});
    }
    auto* dialog = new QDialog{parent};
    dialog->setObjectName("shortcutList");
    dialog->setWindowTitle("Shortcuts");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    auto* row = new QHBoxLayout{dialog};
    row->setContentsMargins(20, 16, 20, 16);
    row->setSpacing(8);
    row->setSizeConstraint(QLayout::SetFixedSize);
    const std::size_t half = (commands.size() + 1) / 2;
    row->addLayout(listOf("On the chart", chartControls()));
    row->addSpacing(24);
    row->addLayout(listOf("Anywhere", std::span{commands}.first(half)));
    row->addSpacing(24);
    row->addLayout(listOf({}, std::span{commands}.subspan(half)));
    dialog->show();
}

void showAbout(QWidget* parent)
{
    auto* box = new QMessageBox{QMessageBox::NoIcon, "About Streamscope",
                                "Streamscope " + toQt(productVersion()), QMessageBox::Close, parent};
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setIconPixmap(parent->windowIcon().pixmap(64));
    box->setInformativeText(
        "See whether your CUDA streams overlap, why they don't, and what a fix would gain.\n\n"
        "Free software under the GNU General Public License, version 3 or later, with no warranty. "
        "It uses Qt " QT_VERSION_STR ", QCustomPlot and the Inter typeface.");
    box->open();
}

} // namespace streamscope
