#include "base/text.h"

#include <edlib.h>
#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>

namespace streamscope {
namespace {

std::size_t editDistance(std::string_view a, std::string_view b)
{
    const EdlibAlignResult result = edlibAlign(a.data(), static_cast<int>(a.size()), b.data(),
                                               static_cast<int>(b.size()), edlibDefaultAlignConfig());
    edlibFreeAlignResult(result);
    return static_cast<std::size_t>(result.editDistance);
}

} // namespace

std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view spaces = " \t\r\n";
    const std::size_t first = text.find_first_not_of(spaces);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

std::string lowercase(std::string_view text)
{
    std::string result{text};
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z')
            c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
}

bool contains(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

bool startsWithAny(std::string_view text, std::span<const std::string_view> starts)
{
    return std::ranges::any_of(starts, [text](std::string_view start) { return text.starts_with(start); });
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    for (std::size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
        parts.push_back(text.substr(0, at));
        text.remove_prefix(at + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string nameKey(std::string_view name)
{
    std::string result = lowercase(trimmed(name));
    std::ranges::replace_if(result, [](char c) { return c == '_' || c == ' '; }, '-');
    return result;
}

bool sameName(std::string_view a, std::string_view b)
{
    return nameKey(a) == nameKey(b);
}

std::optional<std::string_view> nearestName(std::string_view typed,
                                            std::span<const std::string_view> candidates)
{
    const std::string wanted = nameKey(typed);
    std::optional<std::string_view> nearest;
    std::size_t least = std::max<std::size_t>(2, wanted.size() / 3) + 1;
    for (const std::string_view candidate : candidates) {
        const std::string name = nameKey(candidate);
        const bool partOfIt = wanted.size() >= 3 && (contains(name, wanted) || wanted.starts_with(name));
        const std::size_t distance = std::min(editDistance(wanted, name), partOfIt ? 2 : least);
        if (distance < least && distance < wanted.size()) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

std::string unknownName(std::string_view what, std::string_view typed,
                        std::span<const std::string_view> candidates)
{
    if (const auto nearest = nearestName(typed, candidates))
        return fmt::format("unknown {} '{}'; did you mean '{}'?", what, typed, *nearest);
    if (candidates.empty())
        return fmt::format("unknown {} '{}'; there are none", what, typed);
    return fmt::format("unknown {} '{}'; choose from {}", what, typed, fmt::join(candidates, ", "));
}

std::string counted(std::size_t count, std::string_view noun, std::string_view plural)
{
    if (count == 1)
        return fmt::format("1 {}", noun);
    return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

void appendUtf8(std::string& text, char32_t point)
{
    if (point < 0x80) {
        text += static_cast<char>(point);
        return;
    }
    const int trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text += static_cast<char>((0xFF80U >> trailing) | (point >> (6 * trailing)));
    for (int shift = 6 * (trailing - 1); shift >= 0; shift -= 6)
        text += static_cast<char>(0x80U | ((point >> shift) & 0x3FU));
}

std::string validUtf8(std::string_view text)
{
    std::string valid;
    valid.reserve(text.size());
    while (!text.empty()) {
        rapidjson::MemoryStream bytes{text.data(), text.size()};
        unsigned point = 0;
        const std::size_t length = rapidjson::UTF8<>::Decode(bytes, &point) ? bytes.Tell() : 0;
        valid += length == 0 ? "\uFFFD" : text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return valid;
}

std::string terminalSafe(std::string_view text)
{
    std::string result;
    for (const char c : validUtf8(text)) {
        const auto byte = static_cast<unsigned char>(c);
        if (result.ends_with('\xC2') && byte < 0xA0) // U+0080 to U+009F, which terminals obey too.
            result.back() = ' ';
        else
            result += byte < ' ' || byte == 0x7F ? ' ' : c;
    }
    return result;
}

std::string quotedWord(std::string_view word)
{
    constexpr std::string_view plain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
    if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos)
        return std::string{word};
    return fmt::format("'{}'", fmt::join(split(word, '\''), R"('\'')"));
}

} // namespace streamscope
