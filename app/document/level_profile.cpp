#include "document/level_profile.h"

#include <algorithm>

namespace streamscope {
namespace {

constexpr std::size_t stepsInLeaf = 32;
constexpr std::size_t mostStepsKept = 1U << 17U;
/// A recount searches every stream, so a summary may be this many columns wide before one is made.
constexpr double recountGrain = 3;

} // namespace

void LevelProfile::Node::absorb(const Node& next)
{
    time.end = next.time.end;
    area += next.area;
    peak = std::max(peak, next.peak);
}

LevelProfile::Node LevelProfile::step(Interval time, std::int64_t value)
{
    const auto level = static_cast<float>(value);
    return {time, level * static_cast<float>(time.length().count()), level};
}

LevelProfile::LevelProfile(std::vector<Level> levels, Recount recount)
{
    std::vector<Node> leaves;
    leaves.reserve(levels.size() / stepsInLeaf + 1);
    for (std::size_t index = 0; index + 1 < levels.size(); ++index) {
        const Node node = step({levels[index].time, levels[index + 1].time}, levels[index].value);
        m_peak = std::max(m_peak, levels[index].value);
        if (index % stepsInLeaf == 0)
            leaves.push_back(node);
        else
            leaves.back().absorb(node);
    }
    m_pyramid = Pyramid<Node>{std::move(leaves)};
    if (recount && levels.size() > mostStepsKept)
        m_recount = std::move(recount);
    else
        m_levels = std::move(levels);
}

std::vector<LevelSample> LevelProfile::sample(const Columns& columns) const
{
    std::vector<LevelSample> samples(columns.count);
    const auto add = [&](const Node& node) {
        if (node.peak <= 0)
            return;
        columns.spread(node.time, [&](int column, double share) {
            samples[column].mean += static_cast<float>(node.area * share / columns.nanosecondsEach);
            samples[column].peak = std::max(samples[column].peak, node.peak);
        });
    };
    const auto addSteps = [&](std::span<const Level> levels) {
        for (std::size_t index = 0; index + 1 < levels.size(); ++index)
            add(step({levels[index].time, levels[index + 1].time}, levels[index].value));
    };

    const auto within = [&columns](double width) {
        return [grain = columns.timeOf(width)](const Node& node) { return node.time.length() <= grain; };
    };

    if (!m_recount) {
        m_pyramid.visit(columns.range(), within(1), add, [&](std::size_t leaf, const Node&) {
            const auto rest = std::span{m_levels}.subspan(leaf * stepsInLeaf);
            addSteps(rest.first(std::min(stepsInLeaf + 1, rest.size())));
        });
        return samples;
    }
    std::vector<Interval> wide;
    m_pyramid.visit(columns.range(), within(recountGrain), add, [&](std::size_t, const Node& leaf) {
        if (!wide.empty() && wide.back().end == leaf.time.start)
            wide.back().end = leaf.time.end;
        else
            wide.push_back(leaf.time);
    });
    for (const Interval range : wide)
        addSteps(m_recount(range));
    return samples;
}

std::int64_t LevelProfile::at(Time time) const
{
    const auto valueIn = [time](std::span<const Level> levels) {
        const auto next = std::ranges::upper_bound(levels, time, {}, &Level::time);
        return next == levels.begin() ? 0 : std::prev(next)->value;
    };
    return m_recount ? valueIn(m_recount({time, time + Duration{1}})) : valueIn(m_levels);
}

} // namespace streamscope
