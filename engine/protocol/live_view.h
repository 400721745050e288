#pragma once

#include "trace/trace_builder.h"

namespace streamscope {

/// Paces the snapshots of a growing trace, so that making them never keeps the pipe waiting for long.
class LiveView {
public:
    /// What a view keeps of a run without end. Every snapshot takes time in proportion, which delays the
    /// chart.
    static constexpr std::size_t spanLimit = 50'000;
    static constexpr std::size_t leastSpansKept = spanLimit * 3 / 4;

    void noteChange() { m_changed = true; }
    /// How long until snapshotIfDue() has one. None if nothing has changed.
    std::optional<Duration> timeUntilDue() const;
    /// Null if it is too soon or nothing has changed. A `bounded` trace first loses its oldest spans.
    TracePtr snapshotIfDue(TraceBuilder* builder, bool bounded);

private:
    bool m_changed = false;
    Time m_due;
};

} // namespace streamscope
