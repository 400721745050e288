#include "formats/export/spreadsheet_text.h"

#include "base/text.h"

#include <algorithm>

namespace streamscope {

std::string spreadsheetText(std::string_view text)
{
    // Blanks are trimmed, and the quotes of a pasted cell are taken off, before it is judged.
    const auto* const first = std::ranges::find_if(
        text, [](unsigned char c) { return (c > ' ' && c != '"') || c == '\t' || c == '\r'; });
    const bool isFormula = first != text.end() && contains("=+-@\t\r", {first, 1});
    const bool isNumberOrDate = text.find_first_not_of("0123456789 .,:/-+eE%$") == std::string_view::npos &&
                                text.find_first_of("0123456789") != std::string_view::npos;
    return (isFormula || isNumberOrDate ? "'" : "") + validUtf8(text);
}

} // namespace streamscope
