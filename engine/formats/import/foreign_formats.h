#pragma once

#include "formats/trace_file.h"

// Files that people take for traces and that Streamscope does not read itself.
namespace streamscope {

/// Whether it is an Nsight Systems report: .nsys-rep or .qdrep.
bool isNsightReport(std::string_view head, const std::filesystem::path& path);

/// Runs `nsys export` to make `database` of `report`. Throws InputError, with the command to run on
/// `shownAs`, where nsys is not on the PATH or fails, and Cancelled.
void exportNsightReport(const std::filesystem::path& report, const std::filesystem::path& shownAs,
                        const std::filesystem::path& database, const LoadControl& control);

/// What a file that no reader takes is, and how to make a trace of it. It completes "cannot open FILE: ".
std::optional<std::string> adviceOn(std::string_view head, const std::filesystem::path& path);

} // namespace streamscope
