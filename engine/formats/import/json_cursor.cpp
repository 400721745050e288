#include "formats/import/json_cursor.h"

#include "base/quantities.h"
#include "formats/import/local_numbers.h"

#include <fmt/format.h>

#include <charconv>

namespace streamscope::json {
namespace {

/// Takes a leading sign, and says whether it was a minus.
bool takeSign(std::string_view& text)
{
    const bool negative = text.starts_with('-');
    if (negative || text.starts_with('+'))
        text.remove_prefix(1);
    return negative;
}

/// One with an exponent counts as having none.
bool hasFraction(std::string_view number)
{
    const std::size_t last = number.find_last_not_of('0');
    return contains(number, ".") && number[last] != '.' &&
           number.find_first_of("eE") == std::string_view::npos;
}

/// The code unit of the \uXXXX that `text` begins with.
std::optional<char32_t> codeUnit(std::string_view text)
{
    constexpr std::size_t length = 6;
    std::uint16_t unit = 0;
    if (text.size() < length || !text.starts_with("\\u") ||
        std::from_chars(text.data() + 2, text.data() + length, unit, 16).ptr != text.data() + length)
        return std::nullopt;
    return unit;
}

} // namespace

std::string unescaped(Raw text)
{
    constexpr std::string_view letters = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    std::string result;
    std::string_view rest = text;
    for (std::size_t at = rest.find('\\'); at != std::string_view::npos; at = rest.find('\\')) {
        result += rest.substr(0, at);
        rest.remove_prefix(at);
        if (const std::size_t letter = letters.find(rest.size() > 1 ? rest[1] : '?');
            letter < letters.size()) {
            result += meanings[letter];
            rest.remove_prefix(2);
            continue;
        }
        std::optional<char32_t> point = codeUnit(rest);
        if (!point)
            return std::string{text};
        rest.remove_prefix(6);
        if (const auto low = codeUnit(rest); *point >> 10U == 0x36 && low && *low >> 10U == 0x37) {
            point = 0x10000 + ((*point & 0x3FFU) << 10U) + (*low & 0x3FFU);
            rest.remove_prefix(6);
        }
        appendUtf8(result, *point >= 0xD800 && *point < 0xE000 ? 0xFFFD : *point);
    }
    return result += rest;
}

std::optional<std::int64_t> scaledNumber(Raw text, int power)
{
    text = trimmed(text);
    const bool negative = takeSign(text);
    const std::string_view whole = takeDigits(text);
    std::string_view fraction;
    if (text.starts_with('.')) {
        text.remove_prefix(1);
        fraction = takeDigits(text);
    }
    std::int64_t exponent = 0;
    if (text.starts_with('e') || text.starts_with('E')) {
        text.remove_prefix(1);
        const bool small = takeSign(text);
        const std::string_view digits = takeDigits(text);
        if (digits.empty() || digits.size() > 3)
            return std::nullopt;
        std::from_chars(digits.data(), digits.data() + digits.size(), exponent);
        exponent = small ? -exponent : exponent;
    }
    const std::int64_t count = std::ssize(whole) + std::ssize(fraction);
    if (!text.empty() || count == 0)
        return std::nullopt;

    const auto digit = [&](std::int64_t place) {
        if (place < 0 || place >= count)
            return 0;
        return (place < std::ssize(whole) ? whole[place] : fraction[place - std::ssize(whole)]) - '0';
    };
    const std::int64_t kept = std::ssize(whole) + exponent + power;
    std::int64_t value = 0;
    for (std::int64_t place = 0; place < kept; ++place) {
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit(place), &value))
            return std::nullopt;
    }
    bool roundsUp = digit(kept) > 5 || (digit(kept) == 5 && value % 2 == 1);
    for (std::int64_t place = kept + 1; digit(kept) == 5 && place < count && !roundsUp; ++place)
        roundsUp = digit(place) != 0;
    if (roundsUp && __builtin_add_overflow(value, 1, &value))
        return std::nullopt;
    return negative ? -value : value;
}

std::optional<std::int64_t> wholeNumber(Raw text)
{
    const std::optional<std::int64_t> rounded = scaledNumber(text, 0);
    if (rounded && !contains(text, "."))
        return rounded;
    for (const DecimalMark mark : {DecimalMark::Point, DecimalMark::Comma}) {
        const std::optional<std::string> plain = plainNumber(trimmed(text), mark);
        if (plain && !hasFraction(*plain))
            return scaledNumber(*plain, 0);
    }
    return rounded;
}

std::optional<std::int64_t> thousandths(Raw text)
{
    constexpr std::size_t safeLength = 24;
    constexpr std::uint64_t largestWhole = 9'000'000'000'000'000;
    const char* at = text.data();
    const char* const end = at + std::min(text.size(), safeLength);
    std::uint64_t whole = 0;
    for (; at != end && isDigit(*at) && whole < largestWhole; ++at)
        whole = whole * 10 + static_cast<unsigned>(*at - '0');
    const bool hasDigits = at != text.data();
    std::uint64_t fraction = 0;
    if (at != end && *at == '.') {
        ++at;
        for (const std::uint64_t worth : {100U, 10U, 1U}) {
            if (at != end && isDigit(*at))
                fraction += worth * static_cast<unsigned>(*at++ - '0');
        }
    }
    if (!hasDigits || at != text.data() + text.size() || whole >= largestWhole)
        return scaledNumber(text, 3);
    return static_cast<std::int64_t>(whole * 1000 + fraction);
}

Cursor Cursor::afterContainer(Cursor cursor)
{
    // Most are a kernel's grid or block.
    if (cursor.peek() == '[' && cursor.m_depth < cursor.m_limits->nesting) {
        if (const char* const stop = findAny<']', '[', '{', '}', '"'>(cursor.m_at + 1); *stop == ']') {
            cursor.moveTo(stop + 1);
            return cursor;
        }
    }
    if (cursor.peek() == '{')
        cursor.members([&cursor](Raw) { cursor.value(); });
    else
        cursor.elements([&cursor] { cursor.value(); });
    return cursor;
}

const char* Cursor::closingQuote(const char* at, const char* end)
{
    // One zero is a stray byte in a name. Several are a block that the disk lost, quotes and all.
    for (; at < end && *at != '"' && (*at != '\0' || at[1] != '\0' || at + 1 == end);
         at = findAny<'"', '\\'>(at))
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at;
}

void Cursor::refuseNesting(const ImportLimits& limits)
{
    throw InputError(
        fmt::format("its JSON nests deeper than {} levels, the limit for a trace", limits.nesting));
}

void Cursor::refuseString(const ImportLimits& limits)
{
    throw InputError(fmt::format("it has a string longer than {}, the limit for a trace",
                                 formatBytes(limits.stringLength)));
}

} // namespace streamscope::json
