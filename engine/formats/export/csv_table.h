#pragma once

#include "formats/trace_file.h"

namespace streamscope {

/// Writes a row for each span, in order of start. Throws InputError or Cancelled, and then leaves an
/// earlier file as it was.
void saveCsv(const Trace& trace, const std::filesystem::path& path, const LoadControl& control = {});

/// spreadsheetText() as a quoted CSV field.
std::string csvText(std::string_view text);

} // namespace streamscope
