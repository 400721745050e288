#pragma once

#include "trace/trace_info.h"

#include <span>

namespace streamscope {

/// Where a worker or a recorded program runs: here, or wherever a command such as "ssh host" leads.
struct Launcher {
    std::string command; ///< Empty for this machine. Split into words as a shell would, and not expanded.
    std::string bundle;  ///< The far side's unpacked bundle. Empty: its PATH, then this installation's path.
    std::string folder;  ///< The working folder. Empty: unchanged.
    std::vector<Setting> environment;

    bool isRemote() const { return !trimmed(command).empty(); }
    /// The command's program alone, for messages: its arguments may hold a password.
    std::string name() const;
    friend bool operator==(const Launcher&, const Launcher&) = default;
};

/// The words of a command line, with a shell's quotes and backslashes but none of its expansions.
/// Throws InputError for a quote that is left open.
std::vector<std::string> splitCommand(std::string_view line);

/// The reverse: a line that splitCommand() and any POSIX shell read as exactly these words.
std::string joinCommand(std::span<const std::string> words);

/// "NAME=VALUE". Throws InputError.
Setting parseVariable(std::string_view assignment);

/// What the script prints in its place, with a count behind it, if the launcher has started several copies.
inline constexpr std::string_view copiesMarker = "streamscope-copies=";

/// One line for the far side's `sh`, which turns into `program` from the bundle. It travels on standard
/// input because ssh passes its arguments through a shell and srun and docker do not.
std::string startScript(const Launcher& launcher, std::string_view program,
                        std::span<const std::string> arguments);

} // namespace streamscope
