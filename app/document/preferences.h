#pragma once

#include "protocol/launcher.h"

#include <QSettings>

namespace streamscope {

/// One thing that the window remembers from launch to launch.
template <typename Value>
struct Preference {
    const char* key = nullptr;
    Value atFirst{};

    Value get() const { return store().value(key, atFirst).template value<Value>(); }
    void set(const Value& value) const { store().setValue(key, value); }

private:
    static QSettings store() { return QSettings{"streamscope", "streamscope"}; }
};

namespace preferences {

inline const Preference<bool> hasLaunched{"hasLaunched"};
inline const Preference<QString> theme{"theme"}; ///< "light", "dark", or empty to follow the desktop.
inline const Preference<QByteArray> geometry{"layout/geometry"};
inline const Preference<QVariantMap> splitters{"layout/splitters"};
inline const Preference<QString> folder{"files/folder"};
inline const Preference<QStringList> recentFiles{"files/recent"};
inline const Preference<bool> runsOnChange{"lab/runsOnChange", true};
inline const Preference<bool> showsAllKnobs{"lab/showsAllKnobs"};
inline const Preference<bool> scrollsInLive{"lab/scrollsInLive"};
inline const Preference<QVariantMap> labLauncher{"lab/launcher"};
inline const Preference<QVariantList> recentCommands{"record/recent"};

inline constexpr qsizetype mostRecent = 10;

/// Puts `item` first in a short list without repeats.
template <typename List>
void remember(const Preference<List>& recent, const typename List::value_type& item)
{
    List list = recent.get();
    list.removeAll(item);
    list.prepend(item);
    recent.set(list.mid(0, mostRecent));
}

/// A variable may hold a token, so only its name is stored.
QVariantMap stored(const Launcher& launcher, const QStringList& moreVariables = {});
/// Without its variables.
Launcher launcherFrom(const QVariantMap& map);
QStringList variablesIn(const QVariantMap& map);

} // namespace preferences
} // namespace streamscope
