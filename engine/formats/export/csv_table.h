#pragma once

#include "formats/trace_file.h"

namespace streamscope {

/// Writes a row for each span, in order of start. Throws InputError or Cancelled, and then leaves an
/// earlier file as it was.
void saveCsv(const Trace& trace, const std::filesystem::path& path, const LoadControl& control = {});

/// `text` as a quoted CSV field that a spreadsheet shows as text: an apostrophe goes before what it would
/// run as a formula or turn into a number or a date.
std::string csvText(std::string_view text);

} // namespace streamscope
