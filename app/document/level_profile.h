#pragma once

#include "base/columns.h"
#include "document/pyramid.h"
#include "trace/coverage.h"

#include <functional>

namespace streamscope {

struct LevelSample {
    float mean = 0;
    float peak = 0;
};

/// A level over time, such as the kernels running, that can be sampled at any zoom in time set by the width.
class LevelProfile {
public:
    /// The exact levels within a range.
    using Recount = std::function<std::vector<Level>(Interval)>;

    LevelProfile() = default;
    /// The last level has no duration. Given `recount`, a long series is summarised and let go: it would
    /// take as much memory as the trace.
    explicit LevelProfile(std::vector<Level> levels, Recount recount = {});

    std::int64_t peak() const { return m_peak; }
    std::vector<LevelSample> sample(const Columns& columns) const;
    std::int64_t at(Time time) const;

private:
    struct Node {
        Interval time;
        float area = 0; ///< Level times nanoseconds.
        float peak = 0;

        void absorb(const Node& next);
    };

    static Node step(Interval time, std::int64_t value);

    std::vector<Level> m_levels;
    Recount m_recount;
    Pyramid<Node> m_pyramid;
    std::int64_t m_peak = 0;
};

} // namespace streamscope
