#include "compare/rank_presence.h"

#include "ranks/process_ranks.h"

#include <set>

namespace streamscope {

RankPresence rankPresenceIn(const Trace& trace, const RankTimes* times)
{
    RankPresence presence;
    std::set<ProcessId> working;
    for (std::uint32_t index = 0; const Lane& lane : trace.catalog().lanes()) {
        if (!trace.rows(LaneId{index++}).empty() && lane.isStream())
            working.insert(lane.process);
    }
    std::set<Rank> ranks;
    for (const ProcessInfo& process : trace.info().processes) {
        presence.rankCount = std::max(presence.rankCount, process.rankCount);
        if (rankOf(process) != Rank::None && working.contains(process.id))
            ranks.insert(rankOf(process));
    }
    for (std::uint32_t member = 0; times != nullptr && member < times->job->members.size(); ++member) {
        if (!times->members.empty() &&
            2 * times->members[member].recordedIn(times->wall) < times->wall.length())
            ranks.erase(times->rankOf(member));
        else if (times->job->areRanksNumberedHere)
            ranks.insert(times->rankOf(member));
    }
    presence.ranks = {ranks.begin(), ranks.end()};
    return presence;
}

std::vector<Rank> ranksLackedBy(const RankPresence& run, const RankPresence& other)
{
    constexpr std::uint32_t mostNamed = 1U << 16U;
    if (run.ranks.empty() && run.rankCount == 0)
        return {}; // It is no job.
    const bool isOtherWhole = other.rankCount > 0 && other.ranks.size() >= other.rankCount;
    std::vector<Rank> wanted = other.ranks;
    for (std::uint32_t rank = other.rankCount; isOtherWhole && rank < std::min(run.rankCount, mostNamed);
         ++rank)
        wanted.push_back(Rank{rank});
    // A job may have shrunk.
    std::erase_if(wanted, [&run](Rank rank) {
        return std::ranges::binary_search(run.ranks, rank) ||
               (run.rankCount > 0 && indexOf(rank) >= run.rankCount);
    });
    return wanted;
}

} // namespace streamscope
