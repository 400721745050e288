#pragma once

#include <string>
#include <string_view>

namespace streamscope {

/// `text` as a spreadsheet shows it as text, from a file or the clipboard: an apostrophe goes before what it
/// would run as a formula or turn into a number or a date.
std::string spreadsheetText(std::string_view text);

} // namespace streamscope
