#pragma once

#include "trace/trace.h"

namespace streamscope {

/// The rows of a lane that say something of a stretch of time. Those above hold only ranges around all of it,
/// such as a Python program's outer frames, and those below hold nothing.
struct RowsInUse {
    static RowsInUse of(const Trace& trace, LaneId lane, Interval stretch);

    bool isIdle() const { return first == end; }

    int first = 0;
    int end = 0;
};

} // namespace streamscope
