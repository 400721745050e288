#include "formats/import/local_numbers.h"

#include <algorithm>
#include <array>

namespace streamscope::json {
namespace {

bool takeGroupMark(std::string_view& text, DecimalMark decimal)
{
    const std::array<std::string_view, 6> marks{
        decimal == DecimalMark::Point ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    const auto* const mark =
        std::ranges::find_if(marks, [text](auto known) { return text.starts_with(known); });
    if (mark != marks.end())
        text.remove_prefix(mark->size());
    return mark != marks.end();
}

} // namespace

std::optional<std::string> plainNumber(std::string_view text, DecimalMark mark)
{
    constexpr std::size_t groupSize = 3;
    std::string plain = text.starts_with('-') ? "-" : "";
    text.remove_prefix(plain.size());
    const std::string_view first = takeDigits(text);
    if (first.empty())
        return std::nullopt;
    plain += first;
    std::size_t lastGroup = groupSize;
    while (takeGroupMark(text, mark)) {
        const std::string_view group = takeDigits(text);
        lastGroup = group.size();
        // India groups by two, but for the last three.
        if (first.size() > groupSize || first.starts_with('0') || lastGroup < 2 || lastGroup > groupSize)
            return std::nullopt;
        plain += group;
    }
    if (text.starts_with(static_cast<char>(mark))) {
        text.remove_prefix(1);
        (plain += '.') += takeDigits(text);
    }
    if (lastGroup != groupSize || !(text.empty() || text.starts_with('e') || text.starts_with('E')))
        return std::nullopt;
    return plain += text;
}

} // namespace streamscope::json
