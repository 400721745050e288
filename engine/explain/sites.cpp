#include "explain/sites.h"

#include "base/quantile.h"
#include "base/stopping.h"
#include "explain/own_time.h"

namespace streamscope {
namespace {

struct Located {
    Node node;
    CodePlace place;
    Duration waited{};
    bool isOfLateRanks = false;

    auto key() const { return std::pair{place, isOfLateRanks}; }
};

/// The recorder takes no stack of a call that was quick. Such a call is taken to be where most of its like
/// are.
void locateQuickCalls(const Claims& claims, std::span<Located> waits)
{
    const Graph& graph = claims.graph();
    const auto leaderOf = [&](const Located& wait) -> const SpanDetail& {
        return graph.trace->detail(graph.calls[claims.leaderOf(wait.node.index)].span);
    };
    std::map<StringId, std::map<CodePlace, std::size_t>> known;
    for (const Located& wait : waits) {
        if (wait.node.kind == NodeKind::Call && leaderOf(wait).site != StringId::Empty)
            ++known[leaderOf(wait).name][wait.place];
    }
    std::map<StringId, CodePlace> usual;
    for (const auto& [name, counts] : known)
        usual[name] =
            std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
    for (Located& wait : waits) {
        if (wait.node.kind == NodeKind::Call && leaderOf(wait).site == StringId::Empty &&
            usual.contains(leaderOf(wait).name))
            wait.place = usual.at(leaderOf(wait).name);
    }
}

/// Where a late rank spends more than the others at a place, it need only be like them. That is a change of
/// its own, with its own gain.
void setLateRanksApart(const RankTimes& ranks, const OwnTime& own, std::span<Located> waits)
{
    std::map<CodePlace, std::map<std::uint32_t, Duration>> totals;
    for (const Located& wait : waits) {
        if (const std::uint32_t member = own.memberOf(wait.node.index); member != noIndex) {
            Duration& total = totals[wait.place][member];
            total = std::min(total + own.in(wait.node, wait.waited), Duration::max() / 4);
        }
    }
    const Duration notable = shareOf(ranks.wall.length(), tolerance::leastStepLoss);
    for (auto& [place, ofMembers] : totals) {
        std::vector<Duration> times;
        for (const std::uint32_t member : own.members()) {
            if (const auto total = ofMembers.find(member); !ranks.members[member].isLate)
                times.push_back(total == ofMembers.end() ? Duration{} : total->second);
        }
        const Duration usual = quantileOf(times, 0.4);
        std::erase_if(ofMembers, [&](const auto& total) {
            const RankTime& rank = ranks.members[total.first];
            const Duration excess = std::min(total.second - usual, rank.hostLateness());
            // One that is less late holds the job up once the latest are cured.
            return rank.isLate ? excess < rank.lateness / tolerance::muchLonger
                               : excess < std::max(rank.lateness / 2, notable);
        });
    }
    for (Located& wait : waits)
        wait.isOfLateRanks = totals[wait.place].contains(own.memberOf(wait.node.index));
}

} // namespace

Sites::Sites(const Claims& claims, std::span<const std::unique_ptr<Rule>> rules, const Places& places,
             const std::stop_token& stop)
    : m_calls(claims.graph().calls.size()), m_pauses(m_calls.size())
{
    const Graph& graph = claims.graph();
    std::array<std::vector<Located>, causeCount> waits;
    for (const CommandIndex index : claims.notableCalls()) {
        throwIfStopped(stop);
        if (const std::optional<Cause> blame = claims.blameOf(index);
            blame && rules[indexOf(*blame)]->isFixedSiteBySite())
            waits[indexOf(*blame)].push_back({{NodeKind::Call, index},
                                              places.ofCall(claims.leaderOf(index)),
                                              graph.calls[index].time.length()});
    }
    for (const auto& [cause, wait] : claims.pauses()) {
        throwIfStopped(stop);
        if (rules[indexOf(cause)]->isFixedSiteBySite())
            waits[indexOf(cause)].push_back({wait.node, places.ofPause(wait.node.index), wait.length});
    }
    std::optional<OwnTime> ownTime;
    if (graph.ranks && !graph.ranks->late.empty())
        ownTime.emplace(graph);
    for (std::size_t cause = 0; cause < causeCount; ++cause) {
        locateQuickCalls(claims, waits[cause]);
        if (ownTime)
            setLateRanksApart(*graph.ranks, *ownTime, waits[cause]);
        std::map<std::pair<CodePlace, bool>, Duration> totals;
        for (const Located& wait : waits[cause]) {
            Duration& total = totals[wait.key()];
            total = std::min(total + wait.waited, Duration::max() / 4);
        }
        std::vector<Site>& sites = m_sites[cause];
        for (const auto& [key, waited] : totals)
            sites.push_back({key.first, waited, key.second});
        std::ranges::sort(sites, {}, [&graph](const Site& site) {
            return std::tuple{-site.waited, graph.trace->catalog().string(site.place.name),
                              site.isOfLateRanks};
        });
        const auto own = std::span{sites}.first(std::min(sites.size(), indexOf(SiteIndex::Rest)));
        const auto keyOf = [](const Site& site) { return std::pair{site.place, site.isOfLateRanks}; };
        for (const Located& wait : waits[cause])
            (wait.node.kind == NodeKind::Call ? m_calls : m_pauses)[wait.node.index] =
                static_cast<SiteIndex>(std::ranges::find(own, wait.key(), keyOf) - own.begin());
    }
}

std::vector<Site> Sites::in(Cause cause, const Fixes& fixes) const
{
    std::vector<Site> sites;
    for (std::size_t index = 0; const Site& site : of(cause)) {
        if (fixes.covers(cause, static_cast<SiteIndex>(std::min(index++, indexOf(SiteIndex::Rest)))))
            sites.push_back(site);
    }
    return sites;
}

} // namespace streamscope
