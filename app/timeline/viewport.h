#pragma once

#include "base/units.h"

#include <QString>

#include <vector>

namespace streamscope {

/// The time in view, in nanoseconds from each run's own origin. A double holds that to a hundredth of a
/// nanosecond for ten hours.
struct Viewport {
    static constexpr double shortest = 10;

    double start = 0;
    double end = 1e6;

    static Viewport of(Interval interval, Time origin);

    double length() const { return end - start; }
    Interval on(Time origin) const;

    /// `factor` times as long, with the time at `anchor` (0 left, 1 right) held still.
    Viewport zoomed(double factor, double anchor) const;
    Viewport shifted(double nanoseconds) const { return {start + nanoseconds, end + nanoseconds}; }
    /// With `share` of its length added on each side.
    Viewport padded(double share) const { return {start - length() * share, end + length() * share}; }
    /// Moved, and shortened if it must be, to lie within `bounds`.
    Viewport within(Viewport bounds) const;

    friend bool operator==(Viewport, Viewport) = default;
};

struct Tick {
    double time = 0;
    QString label;
};

struct Ruler {
    /// Deep in a long trace the labels count from here, as in "12.345 s +". Otherwise empty.
    QString base;
    std::vector<Tick> ticks;
};

Ruler rulerFor(Viewport viewport, double width);

/// The right edge for a live chart whose pass lasts `length`: a round figure that stays as it is from pass to
/// pass until they outgrow it or shrink well below it.
double steadyEnd(double length, double currentEnd);

} // namespace streamscope
