#pragma once

#include "formats/trace_file.h"

// Nsight Systems' own reports, .nsys-rep and .qdrep, which only nsys reads.
namespace streamscope {

bool isNsightReport(std::string_view head, const std::filesystem::path& path);

/// Runs `nsys export` to make `database` of `report`, and leaves other files in that database's folder.
/// Throws Cancelled, or InputError with the command to run on `shownAs` where nsys is missing or fails.
void exportNsightReport(const std::filesystem::path& report, const std::filesystem::path& shownAs,
                        const std::filesystem::path& database, const LoadControl& control);

} // namespace streamscope
