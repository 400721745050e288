#pragma once

#include <QStringList>

#include <filesystem>
#include <functional>

class QWidget;

// File dialogs that return at once, so that a live run goes on behind them. They start in the last folder.
namespace streamscope {

struct FileKind {
    QString name;
    QString extension; ///< Without its dot.
};

using PathChosen = std::function<void(const std::filesystem::path&)>;

/// A name typed without an extension gets that of the chosen kind. `name` is any text: it is made fit for a
/// file.
void askWhereToSave(QWidget* parent, const QString& title, const QString& name, const QList<FileKind>& kinds,
                    PathChosen chosen);
void askWhatToOpen(QWidget* parent, std::function<void(const QStringList&)> chosen);
void askForFile(QWidget* parent, const QString& title, PathChosen chosen);
void askForFolder(QWidget* parent, const QString& title, PathChosen chosen);

/// Lists it under File > Open recent.
void rememberFile(const std::filesystem::path& path);

/// "sandbox:async, streams 8" as "sandbox-async-streams-8".
QString fileNameFor(const QString& name);

} // namespace streamscope
