#include "explain/attribution.h"
#include "explain/own_time.h"
#include "ranks/rank_tolerances.h"

namespace streamscope {
namespace {

/// The time of a finding's waits.
struct WaitsInJob {
    std::map<std::uint32_t, Duration> byMember;   ///< For each that the graph has.
    std::map<std::uint32_t, std::int64_t> counts; ///< Of the host's.
    Duration onLateRanks{}; ///< Of the host's, those on the rank that was late in their step.
};

void addTo(Duration& sum, Duration time)
{
    sum += std::min(time, Duration::max() / 4 - sum);
}

WaitsInJob waitsOf(const Finding& finding, const Attribution& attribution)
{
    const Graph& graph = attribution.graph();
    const Claims& claims = attribution.claims();
    WaitsInJob waits;
    const std::span<const Duration> ofWork = claims.workWaitsOf(finding.cause);
    for (std::size_t gpu = 0; gpu < graph.members.size(); ++gpu) {
        if (const std::uint32_t member = graph.members[gpu]; member != noIndex)
            waits.byMember[member] = ofWork.empty() ? Duration{} : ofWork[gpu];
    }
    const OwnTime own{graph};
    const auto addOfHost = [&](Node node, Time end, Duration length) {
        const std::uint32_t member = own.memberOf(node.index);
        if (member == noIndex)
            return;
        const Duration time = own.in(node, length);
        addTo(waits.byMember[member], time);
        ++waits.counts[member];
        if (graph.steps && graph.ranks->lateInSteps[graph.steps->indexAt(end - length / 2)] == member)
            addTo(waits.onLateRanks, time);
    };
    for (const CommandIndex index : claims.callsBlamedOn(finding.cause)) {
        if (finding.fixes.covers(finding.cause, attribution.sites().ofCall(index)))
            addOfHost({NodeKind::Call, index}, graph.calls[index].time.end, graph.calls[index].time.length());
    }
    for (const auto& [cause, wait] : claims.pauses()) {
        if (cause == finding.cause &&
            finding.fixes.covers(cause, attribution.sites().ofPause(wait.node.index)))
            addOfHost(wait.node, graph.calls[wait.node.index].time.start, wait.length);
    }
    return waits;
}

/// The lower median of the ranks that are on time.
Duration usualOf(const WaitsInJob& waits, const RankTimes& ranks)
{
    std::vector<Duration> times;
    for (const auto& [member, time] : waits.byMember) {
        if (!ranks.members[member].isLate)
            times.push_back(time);
    }
    std::ranges::sort(times);
    return times.empty() ? Duration{} : times[(times.size() - 1) / 2];
}

} // namespace

RankSpread spreadOf(const Finding& finding, const Attribution& attribution)
{
    const Graph& graph = attribution.graph();
    if (graph.program.seats.empty())
        return {};
    const WaitsInJob waits = waitsOf(finding, attribution);
    std::vector<Duration> times;
    std::ranges::copy(waits.byMember | std::views::values, std::back_inserter(times));
    std::ranges::sort(times);
    const auto shares = [&times](Duration time) { return time >= times.back() / tolerance::muchLonger; };
    RankSpread spread{.sharers = static_cast<std::size_t>(std::ranges::count_if(times, shares))};
    if (finding.cause == Cause::ExposedCommunication)
        return spread;

    const Duration usual = usualOf(waits, *graph.ranks);
    // Many brief waits cost far more than they last, in the launches that follow them.
    const auto waitsFarMoreOften = [&waits](std::uint32_t member) {
        const auto own = waits.counts.find(member);
        return own != waits.counts.end() && std::ranges::all_of(waits.counts, [own](const auto& other) {
                   return other.first == own->first || other.second * tolerance::muchLonger < own->second;
               });
    };
    const Duration most = shareOf(finding.lost, tolerance::mostlyOneRank);
    const std::vector<Site> sites = attribution.sites().in(finding.cause, finding.fixes);
    const bool isSetApart = !sites.empty() && std::ranges::all_of(sites, &Site::isOfLateRanks);
    std::vector<std::pair<Duration, Rank>> late;
    for (const auto& [member, time] : waits.byMember) {
        const RankTime& own = graph.ranks->members[member];
        if (graph.ranks->late.empty() &&
            ratio(own.lateness, graph.wall.length()) < tolerance::notableLateness)
            continue;
        const bool standsOut = time - usual >= most || (own.isLate && waitsFarMoreOften(member));
        // A slow rank's host waits longer too, and is not what makes it late.
        const Duration lateness = sites.empty() ? own.lateness : own.hostLateness();
        const bool isLateByIt =
            finding.cause == Cause::SlowRank && own.isLate && time - usual >= lateness / 2;
        if (isSetApart ? time > Duration{} : isLateByIt || (standsOut && lateness >= finding.lost / 2))
            late.emplace_back(-time, graph.ranks->rankOf(member));
    }
    std::ranges::sort(late);
    std::ranges::copy(late | std::views::values, std::back_inserter(spread.late));
    const bool isAnyLate = !graph.ranks->late.empty() ||
                           ratio(graph.ranks->lost, graph.wall.length()) >= tolerance::notableLateness;
    spread.isOfLateRanks = !late.empty() || (isAnyLate && waits.onLateRanks - usual >= most / 2);
    if (spread.isOfLateRanks && late.empty())
        spread.sharers = std::max<std::size_t>(
            std::llround(ratio(usual, waits.onLateRanks) * static_cast<double>(times.size())), 1);
    return spread;
}

} // namespace streamscope
