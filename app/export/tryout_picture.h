#pragma once

#include "tryout/tryout_report.h"

#include <filesystem>

namespace streamscope {

struct Poster;

/// Each setting's recording, one under another, on a typical step or on all that was timed. Slow. Throws
/// Cancelled.
Poster posterOf(const Tryout& tryout, const std::stop_token& stop = {});

/// Writes that picture, or for any other extension a report. For the main thread, as exportPicture() is.
void exportTryout(const Tryout& tryout, const TryCommand& command, const std::filesystem::path& path);

} // namespace streamscope
