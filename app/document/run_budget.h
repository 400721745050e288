#pragma once

#include "document/session.h"

namespace streamscope {

/// For all the runs that the lab has made in one window. Opened files and recordings do not count.
inline constexpr Bytes keptRunsBudget = mebibyte * 128;

/// About what the lab's runs take.
Bytes memoryOfLabRuns(const Session& session);

/// Lets go of the lab's runs until they fit, those not shown for longest first: Live's spare passes, then
/// Live's runs, then the others. The pinned run, the one on show, the one before that and any still running
/// stay whole. Returns how many runs went.
std::size_t keepWithin(Bytes budget, Session& session);

} // namespace streamscope
