#pragma once

#include "trace/trace.h"

#include <deque>

namespace streamscope {

/// The latest passes of a live run, one after another, for the scrolling view. It keeps about ten seconds.
class PassHistory {
public:
    /// A pass that has ended, or the newest state of the one that runs.
    void add(TracePtr pass);
    bool empty() const { return m_passes.empty(); }

    /// One trace of them all, with a lane that gives the settings of each request.
    TracePtr joined() const;

private:
    struct Pass {
        TracePtr trace;
        Duration start{};

        Duration end() const { return start + trace->extent().end.time_since_epoch(); }
    };

    std::deque<Pass> m_passes;
    std::size_t m_spans = 0;
};

} // namespace streamscope
