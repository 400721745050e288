#pragma once

#include "formats/output_kind.h"
#include "trace/trace.h"

#include <filesystem>
#include <span>

// The one rule for what a command or the window may write over. A refusal is an InputError that names the
// file and the cause, and leaves the file as it was.
namespace streamscope {

/// Call it before any work. `output` must be writable, and be new, empty, a device, a pipe, or what
/// Streamscope wrote earlier as this `kind`. It must be none of `inputs`, by any name. A folder among them
/// stands for the traces in it, and one that does not exist is passed over.
void checkOutput(const std::filesystem::path& output, OutputKind kind,
                 std::span<const std::filesystem::path> inputs = {});

/// Call it before `trace` is saved as `output`: a recording of GPU work gives way only to another.
void checkRecordingGivesWay(const std::filesystem::path& output, const Trace& trace);

} // namespace streamscope
