#pragma once

#include "trace/trace.h"

#include <functional>

namespace streamscope::test {

/// Each lesson's recordings and its predictions on the model, and each trace under tests/fixtures: whole, and
/// cut to its range "measured" where it has one. The names have no spaces, and their order is fixed.
void forEachKnownTrace(const std::function<void(const std::string& name, const TracePtr&)>& visit);

} // namespace streamscope::test
