#include "ranks/separate_groups.h"

#include "ranks/process_ranks.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace streamscope {
namespace {

struct NamedGroup {
    std::set<std::size_t> members;
    std::size_t size = 0; ///< The ranks that must have its kernels. 0 for one of messages alone.
};
using NamedGroups = std::map<std::string_view, NamedGroup>;

/// For each member, whether groups tie it to `first`, directly or not.
std::vector<bool> tiedTo(std::size_t first, std::span<const Participant> members, const NamedGroups& groups)
{
    std::vector<bool> isTied(members.size());
    std::set<std::string_view> followed;
    isTied[first] = true;
    for (std::vector<std::size_t> due{first}; !due.empty();) {
        const Participant& member = members[due.back()];
        due.pop_back();
        for (const TransferKind& kind : member.kinds) {
            if (!followed.insert(kind.group).second)
                continue;
            for (const std::size_t other : groups.at(kind.group).members) {
                if (!isTied[other])
                    due.push_back(other);
                isTied[other] = true;
            }
        }
    }
    return isTied;
}

} // namespace

std::string separateGroupsAmong(std::span<const Participant> members, std::uint32_t rankCount)
{
    NamedGroups groups;
    std::set<Rank> ranks;
    for (std::size_t member = 0; member < members.size(); ++member) {
        ranks.insert(members[member].rank);
        for (const TransferKind& kind : members[member].kinds) {
            NamedGroup& group = groups[kind.group];
            group.members.insert(member);
            if (kind.exchange != Exchange::SendReceive)
                group.size = std::max<std::size_t>(group.size, kind.groupSize == 0 ? 2 : kind.groupSize);
        }
    }
    if (groups.contains("") || ranks.contains(Rank::None) || ranks.size() < members.size() ||
        ranks.size() > rankCount)
        return {};
    const std::size_t absent = rankCount - ranks.size();
    const auto needy = std::ranges::find_if(groups, [&](const auto& group) {
        return group.second.size <= rankCount && group.second.members.size() + absent < group.second.size;
    });
    if (needy == groups.end())
        return {};
    std::array<std::vector<Rank>, 2> sets;
    for (std::size_t member = 0; const bool isTied : tiedTo(*needy->second.members.begin(), members, groups))
        sets[isTied ? 0 : 1].push_back(members[member++].rank);
    if (sets[1].empty())
        return {};
    return fmt::format(
        "their collectives do not match: no group ties {} to {}, and the group {:.60} lacks some "
        "of its ranks",
        ranksText(sets[0]), ranksText(sets[1]), needy->first);
}

} // namespace streamscope
