#include "workload/toml_text.h"

#include "base/errors.h"
#include "base/text.h"
#include "base/utf16.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace streamscope {
namespace {

/// Text as an editor saved it, with no byte-order mark, UTF-16 decoded, and lines that end in \n.
std::string plainText(std::string_view saved)
{
    std::string text;
    if (Utf16Decoder::isMarked(saved)) {
        text.resize(saved.size() * 2);
        std::span<char> room = text;
        Utf16Decoder{saved}.decode(saved, room);
        text.resize(text.size() - room.size());
        text.append(saved.size(), '\xFF'); // Half a character is not text.
    } else {
        text = saved;
    }
    text.erase(0, text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    std::string plain;
    for (char previous = 0; const char c : text) {
        if (std::exchange(previous, c) != '\r' || c != '\n')
            plain += c == '\r' ? '\n' : c;
    }
    return plain;
}

void refuseOtherEncodings(std::span<const std::string_view> lines, const std::filesystem::path& file)
{
    for (std::size_t index = 0; index < lines.size(); ++index) {
        if (validUtf8(lines[index]) != lines[index] || lines[index].find('\0') != std::string_view::npos)
            throw InputError(
                locatedMessage(file, index + 1, {}, "this line is not UTF-8 text: save the file as UTF-8"));
    }
}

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
    const std::string text = plainText(saved);
    const std::vector<std::string_view> lines = split(text, '\n');
    refuseOtherEncodings(lines, file);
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

std::string tomlString(std::string_view text)
{
    std::ostringstream quoted;
    quoted << toml::toml_formatter{toml::value{validUtf8(text)}, toml::format_flags::allow_unicode_strings};
    return quoted.str();
}

} // namespace streamscope
