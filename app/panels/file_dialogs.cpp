#include "panels/file_dialogs.h"

#include "document/preferences.h"
#include "document/qt_text.h"

#include <QFileDialog>
#include <QFileInfo>
#include <QRegularExpression>

namespace streamscope {
namespace {

QFileDialog* makeDialog(QWidget* parent, const QString& title, std::function<void(const QStringList&)> chosen)
{
    auto* dialog = new QFileDialog{parent, title, preferences::folder.get()};
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->resize(760, 480);
    QObject::connect(dialog, &QDialog::accepted, parent, [dialog, chosen = std::move(chosen)] {
        preferences::folder.set(dialog->directory().absolutePath());
        if (const QStringList files = dialog->selectedFiles(); !files.isEmpty())
            chosen(files);
    });
    return dialog;
}

auto firstOf(PathChosen chosen)
{
    return [chosen = std::move(chosen)](const QStringList& files) { chosen(toPath(files.front())); };
}

} // namespace

void askWhereToSave(QWidget* parent, const QString& title, const QString& name, const QList<FileKind>& kinds,
                    PathChosen chosen)
{
    QFileDialog* dialog = makeDialog(parent, title, firstOf(std::move(chosen)));
    QStringList filters;
    for (const FileKind& kind : kinds)
        filters << QString{"%1 (*.%2)"}.arg(kind.name, kind.extension);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters(filters);
    dialog->setDefaultSuffix(kinds.front().extension);
    dialog->selectFile(fileNameFor(name) + '.' + kinds.front().extension);
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog,
                     [dialog, filters, kinds](const QString& filter) {
                         dialog->setDefaultSuffix(kinds.value(filters.indexOf(filter)).extension);
                     });
    dialog->open();
}

void askWhatToOpen(QWidget* parent, std::function<void(const QStringList&)> chosen)
{
    QFileDialog* dialog = makeDialog(parent, "Open traces or a workload", std::move(chosen));
    dialog->setFileMode(QFileDialog::ExistingFiles);
    dialog->setNameFilters(
        {"Traces and workloads (*.sscope *.json *.gz *.zst *.sqlite *.nsys-rep *.nvvp *.nvprof *.db *.toml)",
         "All files (*)"});
    dialog->open();
}

void askForFile(QWidget* parent, const QString& title, PathChosen chosen)
{
    QFileDialog* dialog = makeDialog(parent, title, firstOf(std::move(chosen)));
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->open();
}

void askForFolder(QWidget* parent, const QString& title, PathChosen chosen)
{
    QFileDialog* dialog = makeDialog(parent, title, firstOf(std::move(chosen)));
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    dialog->open();
}

void rememberFile(const std::filesystem::path& path)
{
    preferences::remember(preferences::recentFiles, QFileInfo{fromPath(path)}.absoluteFilePath());
}

QString fileNameFor(const QString& name)
{
    constexpr qsizetype longest = 60;
    static const QRegularExpression between{"[^\\p{L}\\p{N}_]+"};
    const QString words = name.split(between, Qt::SkipEmptyParts).join('-').left(longest);
    return words.isEmpty() ? "run" : words;
}

} // namespace streamscope
