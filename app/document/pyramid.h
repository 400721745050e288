#pragma once

#include "base/units.h"

#include <vector>

namespace streamscope {

/// Summaries of summaries over things that ascend in time, so that drawing costs by the pixel and not by the
/// thing. A Node has `Interval time` and `void absorb(const Node& next)`.
template <typename Node>
class Pyramid {
public:
    Pyramid() = default;
    explicit Pyramid(std::vector<Node> leaves)
    {
        m_levels.push_back(std::move(leaves));
        while (m_levels.back().size() > fanOut) {
            const std::vector<Node>& below = m_levels.back();
            std::vector<Node> above;
            above.reserve((below.size() + fanOut - 1) / fanOut);
            for (std::size_t index = 0; index < below.size(); ++index) {
                if (index % fanOut == 0)
                    above.push_back(below[index]);
                else
                    above.back().absorb(below[index]);
            }
            m_levels.push_back(std::move(above));
        }
    }

    /// Goes through `range` in order. Calls `whole(node)` for the largest nodes that are `isFine(node)`, and
    /// `split(index, node)` for each leaf that is not.
    template <typename IsFine, typename Whole, typename Split>
    void visit(Interval range, IsFine isFine, Whole whole, Split split) const
    {
        if (!m_levels.empty())
            descend(m_levels.size() - 1, 0, range, isFine, whole, split);
    }

private:
    static constexpr std::size_t fanOut = 8;

    template <typename IsFine, typename Whole, typename Split>
    void descend(std::size_t level, std::size_t first, Interval range, IsFine& isFine, Whole& whole,
                 Split& split) const
    {
        const std::vector<Node>& nodes = m_levels[level];
        const std::size_t last = std::min(first + fanOut, nodes.size());
        for (std::size_t index = first; index < last && nodes[index].time.start <= range.end; ++index) {
            const Node& node = nodes[index];
            if (node.time.end < range.start)
                continue;
            if (isFine(node))
                whole(node);
            else if (level == 0)
                split(index, node);
            else
                descend(level - 1, index * fanOut, range, isFine, whole, split);
        }
    }

    std::vector<std::vector<Node>> m_levels;
};

} // namespace streamscope
