#include "document/preferences.h"

#include "document/qt_text.h"

#include <QRegularExpression>

namespace streamscope::preferences {

QVariantMap stored(const Launcher& launcher, const QStringList& moreVariables)
{
    QVariantMap environment;
    for (const QString& name : moreVariables)
        environment[name] = QString{};
    for (const Setting& variable : launcher.environment)
        environment[toQt(variable.key)] = QString{};
    // docker's -e and srun's --export take a bare name from our own environment.
    static const QRegularExpression assignment{
        R"re((['"])([A-Z_][A-Z0-9_]+)=.*?\1|\b([A-Z_][A-Z0-9_]+)=(?:'[^']*'|"[^"]*"|[^\s'"])*)re"};
    return {{"command", toQt(launcher.command).replace(assignment, R"(\2\3)")},
            {"bundle", toQt(launcher.bundle)},
            {"folder", toQt(launcher.folder)},
            {"environment", environment}};
}

Launcher launcherFrom(const QVariantMap& map)
{
    const auto text = [&map](const char* key) { return map.value(key).toString().toStdString(); };
    return {.command = text("command"), .bundle = text("bundle"), .folder = text("folder")};
}

QStringList variablesIn(const QVariantMap& map)
{
    return map.value("environment").toMap().keys();
}

} // namespace streamscope::preferences
