#include "record/python/line_table.h"

#include <algorithm>
#include <limits>

namespace streamscope {
namespace {

/// Up to 3.10 a table is pairs of a step in bytes and a step in lines. In 3.9 the new line begins after those
/// bytes, and in 3.10 it covers them.
std::int64_t linesInPairs(std::string_view table, std::int64_t offset, bool coversBytes)
{
    constexpr std::int8_t noLine = -128;
    std::int64_t lines = 0;
    for (std::int64_t end = 0; table.size() >= 2 && end <= offset; table.remove_prefix(2)) {
        end += static_cast<std::uint8_t>(table[0]);
        const auto step = static_cast<std::int8_t>(table[1]);
        if (coversBytes ? step != noLine : end <= offset)
            lines += step;
    }
    return lines;
}

/// Six bits a byte, the lowest first, with the sign in the lowest of all.
std::int64_t signedNumber(std::string_view bytes)
{
    constexpr std::size_t mostBytes = 6;
    std::uint64_t value = 0;
    for (unsigned shift = 0; const char byte : bytes.substr(0, mostBytes)) {
        const auto bits = static_cast<std::uint8_t>(byte);
        value |= std::uint64_t{bits & 63U} << shift;
        shift += 6;
        if ((bits & 64U) == 0)
            break;
    }
    const auto size = static_cast<std::int64_t>(value >> 1U);
    return (value & 1U) != 0 ? -size : size;
}

/// From 3.11 an entry begins with the only byte that has its top bit set, which holds its form and length.
std::int64_t linesInLocations(std::string_view table, std::int64_t offset)
{
    constexpr unsigned sameLine = 10;
    constexpr unsigned noColumns = 13;
    constexpr unsigned longForm = 14;
    std::int64_t lines = 0;
    std::int64_t end = 0;
    for (std::size_t at = 0; at < table.size() && end <= offset; ++at) {
        const auto head = static_cast<std::uint8_t>(table[at]);
        if ((head & 128U) == 0)
            continue;
        const unsigned form = (head >> 3U) & 15U;
        if (form == noColumns || form == longForm)
            lines += signedNumber(table.substr(at + 1));
        else if (form >= sameLine && form < noColumns)
            lines += form - sameLine;
        end += std::int64_t{2} * ((head & 7U) + 1);
    }
    return lines;
}

} // namespace

int lineAt(int minor, std::string_view table, int firstLine, std::int64_t offset)
{
    const std::int64_t lines =
        minor >= 11 ? linesInLocations(table, offset) : linesInPairs(table, offset, minor == 10);
    return static_cast<int>(std::clamp<std::int64_t>(firstLine + lines, 1, std::numeric_limits<int>::max()));
}

} // namespace streamscope
