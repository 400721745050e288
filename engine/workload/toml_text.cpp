#include "workload/toml_text.h"

#include "base/errors.h"
#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace streamscope {
namespace {

/// toml++ 3.3 bounds the nesting of values but not that of dotted keys, and overflows its stack on a deep
/// one. A key lies on one line, so the dots of the lines that have many bound the depth.
void refuseDeepKeys(std::span<const std::string_view> lines, const std::filesystem::path& file)
{
    constexpr std::ptrdiff_t fewDots = 8;
    constexpr std::ptrdiff_t mostDots = 4000;
    std::ptrdiff_t dots = 0;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        if (const auto onLine = std::ranges::count(lines[index], '.'); onLine > fewDots)
            dots += onLine;
        if (dots > mostDots)
            throw InputError(
                locatedMessage(file, index + 1, {}, "too many dots: shorten this key, or break this line"));
    }
}

/// For the faults whose cause the parser's own words hide.
std::string_view hintFor(std::string_view line)
{
    if (contains(line, "\u00A0"))
        return "; the line has a no-break space, which must be a plain one";
    const bool isUnquoted = contains(line, "=") && !contains(line, "\"");
    return isUnquoted ? "; words and sizes go in straight quotes, as in \"4 MiB\"" : "";
}

} // namespace

std::string locatedMessage(const std::filesystem::path& file, std::size_t line, std::string_view key,
                           std::string_view what)
{
    return fmt::format("{}:{}: {}{}{}", file.string(), std::max<std::size_t>(line, 1), key,
                       key.empty() ? "" : ": ", what);
}

toml::table parseToml(std::string_view saved, const std::filesystem::path& file)
{
    const std::string text = normalizedText(saved);
    const std::vector<std::string_view> lines = split(text, '\n');
    refuseDeepKeys(lines, file);
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const std::size_t number = error.source().begin.line;
        const std::string_view line = number >= 1 && number <= lines.size() ? lines[number - 1] : "";
        const std::string_view key = contains(line, "=") ? trimmed(line.substr(0, line.find('='))) : "";
        throw InputError(locatedMessage(
            file, number, terminalSafe(key),
            fmt::format("this is not valid TOML ({}){}", terminalSafe(error.description()), hintFor(line))));
    }
}

const toml::node* findKey(const toml::table& table, std::string_view key)
{
    for (const auto& [name, node] : table) {
        if (sameName(name.str(), key))
            return &node;
    }
    return nullptr;
}

std::string nameKey(std::string_view name)
{
    std::string key = lowercase(trimmed(name));
    std::ranges::replace_if(key, [](char c) { return c == '_' || c == ' '; }, '-');
    return key;
}

std::string tomlString(std::string_view text)
{
    std::string result = "\"";
    for (const char c : validUtf8(text)) {
        if (c == '"' || c == '\\')
            result += {'\\', c};
        else if (static_cast<unsigned char>(c) < ' ' || c == '\x7F')
            result += fmt::format("\\u{:04X}", static_cast<int>(c));
        else
            result += c;
    }
    return result + '"';
}

} // namespace streamscope
