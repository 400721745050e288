#include "document/recent_commands.h"

#include "document/preferences.h"
#include "document/qt_text.h"
#include "protocol/program_title.h"

namespace streamscope {
namespace {

QVariantMap stored(const TypedCommand& command)
{
    QVariantMap map = command.options;
    map["where"] = preferences::stored(command.launcher, command.variablesWithoutValue);
    map["storesArguments"] = command.storesArguments;
    map["program"] = command.program;
    map["arguments"] = command.arguments;
    if (!command.storesArguments) {
        std::vector<std::string> words = namingWords(wordsOf(command), command.launcher.folder);
        map["program"] = toQt(joinCommand(std::span{words}.first(1)));
        map["arguments"] = toQt(joinCommand(std::span{words}.subspan(1)));
    }
    return map;
}

TypedCommand commandFrom(QVariantMap map)
{
    const QVariantMap where = map.take("where").toMap();
    return {.program = map.take("program").toString(),
            .arguments = map.take("arguments").toString(),
            .storesArguments = map.take("storesArguments").toBool(),
            .launcher = preferences::launcherFrom(where),
            .variablesWithoutValue = preferences::variablesIn(where),
            .options = map};
}

} // namespace

std::vector<std::string> wordsOf(const TypedCommand& command)
{
    // A file's name is taken to the letter. Anything else may be a whole command, pasted from a shell.
    const std::string program = command.program.toStdString();
    std::error_code ignored;
    const bool isFile =
        std::filesystem::is_regular_file(std::filesystem::path{command.launcher.folder} / program, ignored);
    std::vector<std::string> words = isFile ? std::vector{program} : splitCommand(program);
    if (words.empty())
        throw InputError("name the program to record");
    std::ranges::move(splitCommand(command.arguments.toStdString()), std::back_inserter(words));
    return words;
}

RecentCommands::RecentCommands()
{
    for (const QVariant& entry : preferences::recentCommands.get())
        m_commands.push_back(commandFrom(entry.toMap()));
    if (!m_commands.empty())
        store(); // Scrubs any arguments and values that the settings should not hold.
}

void RecentCommands::add(const TypedCommand& command)
{
    std::erase(m_commands, command);
    m_commands.insert(m_commands.begin(), command);
    m_commands.resize(std::min<std::size_t>(m_commands.size(), preferences::mostRecent));
    store();
}

void RecentCommands::store() const
{
    QVariantList entries;
    for (const TypedCommand& command : m_commands) {
        try {
            if (const QVariant entry = stored(command); !entries.contains(entry))
                entries << entry;
        } catch (const InputError&) {
            continue; // It names a file that has gone.
        }
    }
    preferences::recentCommands.set(entries);
}

} // namespace streamscope
