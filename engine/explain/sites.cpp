#include "explain/sites.h"

#include "base/stopping.h"

namespace streamscope {
namespace {

struct Located {
    Node node;
    CodePlace place;
    Duration waited{};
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
    for (std::size_t cause = 0; cause < causeCount; ++cause) {
        locateQuickCalls(claims, waits[cause]);
        std::map<CodePlace, Duration> totals;
        for (const Located& wait : waits[cause]) {
            Duration& total = totals[wait.place];
            total = std::min(total + wait.waited, Duration::max() / 4);
        }
        std::vector<Site>& sites = m_sites[cause];
        for (const auto& [place, waited] : totals)
            sites.push_back({place, waited});
        std::ranges::sort(sites, {}, [&graph](const Site& site) {
            return std::pair{-site.waited, graph.trace->catalog().string(site.place.name)};
        });
        const auto own = std::span{sites}.first(std::min(sites.size(), indexOf(SiteIndex::Rest)));
        for (const Located& wait : waits[cause])
            (wait.node.kind == NodeKind::Call ? m_calls : m_pauses)[wait.node.index] =
                static_cast<SiteIndex>(std::ranges::find(own, wait.place, &Site::place) - own.begin());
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
