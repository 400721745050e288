#include "protocol/launcher.h"

#include "base/installation.h"

#include <fmt/ranges.h>
#include <glib.h>

#include <ranges>

namespace streamscope {
namespace {

/// People write a far path from its home folder, which only the far side knows.
std::string quotedPath(std::string_view path)
{
    if (path == "~" || path.starts_with("~/"))
        return "\"$HOME\"" + quotedWord(path.substr(1));
    return quotedWord(path);
}

/// Only one copy would be heard. A count that we have too is that of a job around us.
std::string refusalOfCopies()
{
    std::string script;
    for (const char* count :
         {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        script += fmt::format(R"(case ${0} in ''|1|{1}) ;; *) printf '%s=%s\n' {2} "${0}"; exit;; esac; )",
                              count, quotedWord(environmentVariable(count).value_or("")),
                              copiesMarker.substr(0, copiesMarker.size() - 1));
    }
    return script;
}

} // namespace

std::string Launcher::name() const
{
    const std::vector<std::string> words = splitCommand(command);
    return words.empty() ? "" : std::filesystem::path{words.front()}.filename().string();
}

std::vector<std::string> splitCommand(std::string_view line)
{
    char** words = nullptr;
    int count = 0;
    g_autoptr(GError) error = nullptr;
    g_shell_parse_argv(std::string{trimmed(line)}.c_str(), &count, &words, &error);
    const std::unique_ptr<char*, decltype(&g_strfreev)> owner{words, &g_strfreev};
    if (error != nullptr && error->code != G_SHELL_ERROR_EMPTY_STRING)
        throw InputError(fmt::format("a quote or a backslash is left open in: {}", line));
    return {words, words + count};
}

std::string joinCommand(std::span<const std::string> words)
{
    return fmt::to_string(fmt::join(words | std::views::transform(quotedWord), " "));
}

Setting parseVariable(std::string_view assignment)
{
    const std::size_t equals = assignment.find('=');
    const std::string_view name = trimmed(assignment.substr(0, equals));
    if (equals == std::string_view::npos ||
        g_regex_match_simple(R"(^[A-Za-z_][A-Za-z0-9_]*\z)", std::string{name}.c_str(), G_REGEX_RAW, {}) ==
            FALSE)
        throw InputError(fmt::format("'{}' is not NAME=VALUE, as in CUDA_VISIBLE_DEVICES=1", assignment));
    return {std::string{name}, std::string{assignment.substr(equals + 1)}};
}

std::string startScript(const Launcher& launcher, std::string_view program,
                        std::span<const std::string> arguments)
{
    std::string script = refusalOfCopies();
    for (const Setting& variable : launcher.environment)
        script += fmt::format("export {}; ", quotedWord(variable.key + "=" + variable.value));

    if (launcher.bundle.empty()) {
        script += fmt::format("p=$(command -v {}) || p={}; ", program,
                              quotedWord((programDirectory() / program).string()));
    } else {
        script += fmt::format("p={}/bin/{}; ", quotedPath(launcher.bundle), program);
    }
    script += fmt::format(
        "case $p in /*) ;; *) p=$PWD/$p;; esac; "
        "[ -x \"$p\" ] || {{ printf '%s\\n' \"$p is missing there. Unpack Streamscope's bundle on "
        "that machine and give its folder (--bundle).\" >&2; exit 127; }}; ");
    if (!launcher.folder.empty())
        script += fmt::format("cd -- {} || exit 126; ", quotedPath(launcher.folder));
    return script + fmt::format("exec \"$p\" {}\n", joinCommand(arguments));
}

} // namespace streamscope
