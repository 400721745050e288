#include "ranks/outliers.h"

#include "ranks/rank_tolerances.h"

#include <algorithm>
#include <cmath>

namespace streamscope {
namespace {

/// A circle's members, the latest first. A cut parts the late ones from those that are on time.
class Lineup {
public:
    Lineup(std::span<const std::uint32_t> circle, std::span<const Duration> exposed, Duration whole)
        : m_whole(whole)
    {
        m_order.reserve(circle.size());
        for (const std::uint32_t member : circle)
            m_order.emplace_back(exposed[member], member);
        std::ranges::sort(m_order);
    }

    /// At the first clear cut, up to `lastCut`.
    Outliers outliers(std::size_t lastCut) const
    {
        std::size_t cut = 1;
        while (cut <= lastCut && !isClear(cut))
            ++cut;
        if (cut > lastCut)
            return {.lead = leadOf(0, 1)};
        Outliers found{.lead = leadOf(0, cut)};
        for (std::size_t place = 0; place < m_order.size(); ++place) {
            if (areMost(cut) ? place < cut
                             : ratio(leadOf(place, cut), found.lead) >= tolerance::mostlyOneRank)
                found.members.push_back(m_order[place].second);
        }
        return found;
    }

private:
    Duration quantile(std::size_t first, std::size_t end, double share) const
    {
        return m_order[first + std::lround(share * static_cast<double>(end - first - 1))].first;
    }
    Duration leadOf(std::size_t place, std::size_t cut) const
    {
        return quantile(cut, m_order.size(), 0.5) - m_order[place].first;
    }
    bool areMost(std::size_t cut) const { return 2 * cut > m_order.size(); }

    bool isClear(std::size_t cut) const
    {
        const std::size_t count = m_order.size();
        const Duration lead = leadOf(cut - 1, cut);
        // A fifth of the others may be late as well.
        const Duration spread = quantile(cut, count, 0.9) - quantile(cut, count, 0.2);
        // A few ranks agree by chance, so it takes more to make them the measure of the others.
        const double least =
            cut == 1 || 2 * cut < count ? tolerance::leastStepLoss : tolerance::notableLateness;
        return lead > 2 * spread && ratio(lead, m_whole) >= least &&
               (!areMost(cut) || lead > quantile(0, cut, 0.9) - quantile(0, cut, 0.1));
    }

    std::vector<std::pair<Duration, std::uint32_t>> m_order;
    Duration m_whole;
};

} // namespace

Outliers fewOutliersOf(std::span<const std::uint32_t> circle, std::span<const Duration> exposed,
                       Duration whole)
{
    return Lineup{circle, exposed, whole}.outliers(1);
}

Outliers outliersOf(std::span<const std::uint32_t> circle, std::span<const Duration> exposed, Duration whole)
{
    return Lineup{circle, exposed, whole}.outliers(circle.size() - 1);
}

} // namespace streamscope
