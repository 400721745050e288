#pragma once

#include "trace/trace.h"

#include <stop_token>

namespace streamscope {

/// The ranges that each call and range lies in, on its own thread.
class Nesting {
public:
    /// Linear in the trace, but for sorting. Throws Cancelled.
    explicit Nesting(const Trace& trace, const std::stop_token& stop = {});

    /// The innermost range around a call or a range. None at the top, and for GPU work.
    SpanId parentOf(SpanId span) const { return m_places.empty() ? SpanId::None : placeOf(span).parent; }
    /// The outermost operator around a call or a range, or the range itself: the one that the user wrote.
    SpanId operatorOf(SpanId span) const
    {
        return m_places.empty() ? SpanId::None : placeOf(span).outerOperator;
    }
    /// The innermost frame of the user's around a call or a range, or the range itself.
    SpanId userFrameOf(SpanId span) const
    {
        return m_places.empty() ? SpanId::None : placeOf(span).userFrame;
    }

private:
    struct Place {
        SpanId parent = SpanId::None;
        SpanId outerOperator = SpanId::None;
        SpanId userFrame = SpanId::None;
    };

    const Place& placeOf(SpanId span) const { return m_places[indexOf(span)]; }

    std::vector<Place> m_places; ///< Empty for a trace without ranges.
};

} // namespace streamscope
