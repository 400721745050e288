#include "document/preferences.h"

#include "document/qt_text.h"

namespace streamscope::preferences {

QVariantMap stored(const Launcher& launcher)
{
    QVariantMap environment;
    for (const Setting& variable : launcher.environment)
        environment[toQt(variable.key)] = toQt(variable.value);
    return {{"command", toQt(launcher.command)},
            {"bundle", toQt(launcher.bundle)},
            {"folder", toQt(launcher.folder)},
            {"environment", environment}};
}

Launcher launcherFrom(const QVariantMap& map)
{
    const auto text = [&map](const char* key) { return map.value(key).toString().toStdString(); };
    Launcher result{.command = text("command"), .bundle = text("bundle"), .folder = text("folder")};
    const QVariantMap environment = map.value("environment").toMap();
    for (auto variable = environment.begin(); variable != environment.end(); ++variable)
        result.environment.push_back(
            {variable.key().toStdString(), variable.value().toString().toStdString()});
    return result;
}

} // namespace streamscope::preferences
