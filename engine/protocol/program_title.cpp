#include "protocol/program_title.h"

#include "base/enum_names.h"
#include "base/text.h"

#include <algorithm>
#include <filesystem>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

bool isPython(const std::string& name)
{
    return name.starts_with("python") || name.starts_with("pypy") || name.starts_with("ipython");
}

bool runsScripts(const fs::path& program)
{
    constexpr auto others =
        nameList("torchrun", "deepspeed", "accelerate", "uv", "pytest", "sh", "bash", "dash", "zsh", "julia",
                 "Rscript", "perl", "ruby", "node", "lua", "luajit");
    return isPython(program.filename()) || std::ranges::count(others, program.filename().native()) > 0;
}

bool isScript(const fs::path& word, const fs::path& folder)
{
    constexpr auto suffixes = nameList(".py", ".sh", ".bash", ".jl", ".R", ".pl", ".rb", ".js", ".lua");
    std::error_code ignored;
    return std::ranges::count(suffixes, word.extension().native()) > 0 &&
           fs::is_regular_file(folder / word, ignored);
}

bool isModule(std::string_view word)
{
    return !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.';
    });
}

} // namespace

std::vector<std::string> namingWords(std::span<const std::string> words, const std::string& folder)
{
    if (words.empty())
        return {};
    // Wrappers such as env, timeout and mpirun come before the interpreter. A script's own arguments do not
    // count.
    const auto runner =
        isScript(words.front(), folder) ? words.end() : std::ranges::find_if(words, runsScripts);
    std::vector<std::string> naming{words.front()};
    for (auto word = runner; word != words.end() && *word != "-c"; ++word) {
        const bool namesModule = *word == "-m" && isPython(fs::path{*runner}.filename());
        if (namesModule && word + 1 != words.end() && isModule(word[1]))
            naming.insert(naming.end(), word, word + 2);
        else if (!namesModule && isScript(*word, folder))
            naming.push_back(*word);
        if (namesModule || naming.size() > 1)
            break;
    }
    return naming;
}

std::string titleOf(std::span<const std::string> words, const std::string& folder)
{
    std::string title;
    for (const std::string& word : namingWords(words, folder))
        title += (title.empty() ? "" : " ") + fs::path{word}.filename().string();
    return terminalSafe(title);
}

} // namespace streamscope
