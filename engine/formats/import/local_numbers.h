#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

// Numbers that a program printed through its locale, such as 0,25 and 1.234.567,89.
namespace streamscope::json {

enum class DecimalMark : char { Point = '.', Comma = ',' };

/// `text` as JSON writes it, if it is a number under this mark. The other mark, a space or an apostrophe may
/// group its digits.
std::optional<std::string> plainNumber(std::string_view text, DecimalMark mark);

inline std::string_view takeDigits(std::string_view& text)
{
    const std::string_view digits{text.begin(),
                                  std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; })};
    text.remove_prefix(digits.size());
    return digits;
}

} // namespace streamscope::json
