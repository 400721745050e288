#pragma once

#include "formats/trace_file.h"

namespace streamscope {

/// Reads an Nsight Systems export or an nvprof database. It never reads the tables that hold the recording
/// machine's name and environment. `knownDamage` becomes a warning and a loss.
/// Throws InputError for any other SQLite file.
TracePtr importDatabase(const std::filesystem::path& path, std::string_view title, const LoadControl& control,
                        std::string_view knownDamage = {});

} // namespace streamscope
