#pragma once

#include "trace/catalog.h"
#include "trace/trace_info.h"

// What people call the things in a trace.
namespace streamscope {

/// A C++ symbol as it is written in source. Any other name comes back as it is.
std::string demangled(const std::string& symbol);

/// What a person would recognise a kernel by: "thrust::fill" for the CUB template that does it, and
/// otherwise the bare function name, without namespaces, template arguments and parameters.
std::string shortKernelName(std::string_view fullName);

/// A span's name on the chart. Not cheap: keep the result for each DetailId.
std::string spanLabel(const Catalog& catalog, DetailId detail);

/// The name that every source gives a copy: "copy to device".
std::string_view copyName(CopyDirection direction);

/// Its own name, or else "stream 13", "default stream", "thread 4242" or "callback thread 4250".
std::string laneLabel(const Lane& lane);

/// "rank 3: python (4242)", or "process 4242" where it has no name.
std::string processLabel(const TraceInfo& info, ProcessId process);

/// By process: threads, then streams by GPU, then callback threads, each in order of their labels.
std::vector<LaneId> displayOrder(const Catalog& catalog);

} // namespace streamscope
