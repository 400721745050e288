#pragma once

#include "base/units.h"

#include <cmath>

namespace streamscope {

/// A stretch of one trace's time, cut into equal columns of one device pixel each.
struct Columns {
    Time origin;
    double start = 0; ///< Nanoseconds from `origin` to the left edge of column 0.
    double nanosecondsEach = 1;
    int count = 0;

    /// In columns, and beyond them for a time outside.
    double position(Time time) const
    {
        return (static_cast<double>((time - origin).count()) - start) / nanosecondsEach;
    }
    Interval range() const
    {
        return {origin + Duration{std::llround(std::floor(start))},
                origin + Duration{std::llround(std::ceil(start + nanosecondsEach * count))}};
    }
    /// The time that `columns` of them take, rounded down.
    Duration timeOf(double columns) const
    {
        return Duration{static_cast<std::int64_t>(nanosecondsEach * columns)};
    }

    /// Calls `touch(column, share)` for each column that `time` touches, with the share of `time` in it.
    /// An instant touches one.
    template <typename Touch>
    void spread(Interval time, Touch touch) const
    {
        const double left = position(time.start);
        const double right = position(time.end);
        if (right < 0 || left > count || count == 0)
            return;
        const int first = std::min(static_cast<int>(std::max(left, 0.0)), count - 1);
        if (left >= 0 && right <= first + 1) {
            touch(first, 1.0);
            return;
        }
        for (int column = first; column < count && column < right; ++column)
            touch(column,
                  (std::min<double>(right, column + 1) - std::max<double>(left, column)) / (right - left));
    }
};

} // namespace streamscope
