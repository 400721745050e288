#include "ranks/recorded_times.h"

#include <map>
#include <set>
#include <utility>

namespace streamscope {
namespace {

/// From each member's first work to its last.
std::vector<Interval> workTimesOf(const Trace& trace, const Job& job)
{
    std::map<std::pair<ProcessId, DeviceId>, std::size_t> members;
    for (const Participant& member : job.members)
        members.emplace(std::pair{member.process, member.device}, members.size());
    std::vector<Interval> times(job.members.size(), {Time::max(), Time::min()});
    for (std::uint32_t index = 0; const Lane& lane : trace.catalog().lanes()) {
        const LaneId id{index++};
        const auto member = members.find({lane.process, lane.device});
        if (!lane.isStream() || member == members.end())
            continue;
        for (const Row& row : trace.rows(id)) {
            if (Interval& time = times[member->second]; !row.empty())
                time = time.hull({trace.start(row.front()), trace.end(row.back())});
        }
    }
    return times;
}

std::uint32_t partCountOf(const Job& job, const Transfer& transfer)
{
    return transfer.collective == noIndex ? 1 : job.collectives[transfer.collective].partCount;
}

/// Whether `other`, a kernel of the rank that has `part` in a collective, is of the same group and lacks some
/// of its ranks. Without a name it is the same group only if it has just those that were at `work` then.
bool lacksRanksOf(const Job& job, std::span<const TransferRef> parts, TransferRef part, const Transfer& other,
                  std::span<const Interval> work)
{
    const TransferKind& kind = job.kindOf(part);
    const TransferKind& otherKind = job.members[part.member].kinds[other.kind];
    const std::size_t ranks = partCountOf(job, other);
    if (ranks >= parts.size() || otherKind.group != kind.group || otherKind.routes != kind.routes ||
        !otherKind.agreesWith(kind))
        return false;
    const auto wasAtWork = [&](TransferRef one) { return work[one.member].overlaps(other.time); };
    return !kind.group.empty() || std::cmp_equal(std::ranges::count_if(parts, wasAtWork), ranks);
}

/// Whether a group of one of a member's `own` transfers goes on without it, in those that `beyond` picks from
/// a partner's.
bool isMissed(const Job& job, std::uint32_t member, auto&& own, auto beyond, std::span<const Interval> work)
{
    // More collectives than a step usually has. Any partner would do, but for one whose file is short too.
    constexpr std::ptrdiff_t mostTried = 512;
    constexpr int mostPartners = 4;
    std::set<std::pair<std::string_view, std::uint32_t>> groups;
    for (const Transfer& transfer : own) {
        if (transfer.collective == noIndex ||
            !groups.emplace(job.members[member].kinds[transfer.kind].group, partCountOf(job, transfer))
                 .second)
            continue;
        const std::span<const TransferRef> parts = job.partsOf(job.collectives[transfer.collective]);
        for (int partners = 0; const TransferRef part : parts) {
            const std::span<const Transfer> others = beyond(job.members[part.member].transfers);
            if (std::ranges::any_of(others | std::views::take(mostTried), [&](const Transfer& other) {
                    return lacksRanksOf(job, parts, part, other, work);
                }))
                return true;
            if (!others.empty() && ++partners == mostPartners)
                break;
        }
    }
    return false;
}

} // namespace

std::vector<Interval> recordedTimesOf(const Trace& trace, const Job& job)
{
    const auto startOf = [](const Transfer& transfer) { return transfer.time.start; };
    Time firstEnd = Time::max();
    Time lastStart = Time::min();
    for (const Participant& member : job.members) {
        firstEnd = std::min(firstEnd, member.transfers.front().time.end);
        lastStart = std::max(lastStart, member.transfers.back().time.start);
    }
    std::vector<Interval> times(job.members.size(), allTime);
    // A chosen part cuts each rank at another collective.
    if (trace.outcome().window)
        return times;
    const std::vector<Interval> allWork = workTimesOf(trace, job);
    for (std::uint32_t member = 0; member < times.size(); ++member) {
        const Interval work = allWork[member];
        const auto before = [work](const std::vector<Transfer>& others) {
            const auto hasEnded = [work](const Transfer& other) { return other.time.end < work.start; };
            return std::span{others.begin(), std::ranges::find_if_not(others, hasEnded)};
        };
        const auto after = [&](const std::vector<Transfer>& others) {
            return std::span{std::ranges::upper_bound(others, work.end, {}, startOf), others.end()};
        };
        const std::vector<Transfer>& own = job.members[member].transfers;
        if (work.start > firstEnd && isMissed(job, member, own, before, allWork))
            times[member].start = work.start;
        if (work.end < lastStart && isMissed(job, member, own | std::views::reverse, after, allWork))
            times[member].end = work.end;
    }
    return times;
}

} // namespace streamscope
