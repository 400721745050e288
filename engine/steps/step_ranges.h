#pragma once

#include "steps/main_loop.h"

namespace streamscope {

/// A process's ranges of one name, but for its numbers: in order, and without those that begin in another.
struct RangeSeries {
    std::string name;
    std::vector<Interval> times;
};

/// Those whose name `isWanted` accepts, by process. Throws Cancelled.
std::map<ProcessId, std::vector<RangeSeries>>
rangeSeriesOf(const Trace& trace, const std::function<bool(std::string_view)>& isWanted,
              const std::stop_token& stop);

/// The series that marks the steps, if one does. `loop` is what the operations alone say.
const RangeSeries* stepSeriesOf(std::span<const RangeSeries> all, const Operations& operations,
                                const std::optional<MainLoop>& loop);

} // namespace streamscope
