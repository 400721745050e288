#pragma once

#include "trace/stacks.h"

#include <chrono>
#include <filesystem>

// Source text is for the screen alone: it goes into no trace, JSON or report.
namespace streamscope {

struct SourceExcerpt {
    int firstLine = 1;
    int line = 1;
    /// Safe for a terminal, of bounded length, and without the indentation that they share.
    std::vector<std::string> lines;
    std::string caveat; ///< Why this may not be the text that ran. May be empty.

    std::string_view ownLine() const { return trimmed(lines.at(static_cast<std::size_t>(line - firstLine))); }
};

/// The lines around a frame, from its own path, or else from the longest end of that path under `folder`.
/// A trace may be a stranger's, so the file must be a source file that has the frame's function, and not a
/// program's hidden settings. It waits for the disk.
std::optional<SourceExcerpt> sourceAround(const SourceFrame& frame, std::chrono::sys_seconds recordedAt,
                                          const std::filesystem::path& folder = ".");

} // namespace streamscope
