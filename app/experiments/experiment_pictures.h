#pragma once

#include "export/picture.h"
#include "lab/trial.h"

// The experiments' figures, like exportPicture(), for callers that know nothing of Qt.
namespace streamscope {

/// Runs the workload under each allocation mode. Returns a line for each: its time, or why it is left out.
std::string exportAllocationModes(const Measure& measure, const RunRequest& request,
                                  const std::filesystem::path& path, const PictureOptions& options);

/// `blocks` is what a request with `mapsBlocks` ends with.
void exportSmView(const Trace& blocks, bool isRecordedEarlier, const std::filesystem::path& path,
                  ThemeName theme);

} // namespace streamscope
