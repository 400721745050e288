#pragma once

#include "protocol/launcher.h"

#include <QVariantMap>

namespace streamscope {

/// What was typed into the Record dialog.
struct TypedCommand {
    QString program;
    QString arguments;
    /// The user has asked that the arguments outlast the window.
    bool storesArguments = false;
    Launcher launcher;
    /// Of a command from an earlier launch, whose values were not stored.
    QStringList variablesWithoutValue;
    /// The dialog's other fields, by their names.
    QVariantMap options;

    friend bool operator==(const TypedCommand&, const TypedCommand&) = default;
};

/// The latest commands: in full while the window is open, and in the settings without what may be secret.
class RecentCommands {
public:
    RecentCommands();

    const std::vector<TypedCommand>& all() const { return m_commands; }
    void add(const TypedCommand& command);

private:
    void store() const;

    std::vector<TypedCommand> m_commands;
};

/// Throws InputError for a quote that is left open.
std::vector<std::string> wordsOf(const TypedCommand& command);

} // namespace streamscope
