#include "ranks/job.h"

#include "ranks/matching.h"
#include "ranks/rank_tolerances.h"

namespace streamscope {
namespace {

void numberRanks(Job& job)
{
    std::vector<Participant>& members = job.members;
    std::ranges::stable_sort(members, {}, &Participant::rank);
    job.areRanksNumberedHere = members.back().rank == Rank::None ||
                               std::ranges::adjacent_find(members, {}, &Participant::rank) != members.end();
    for (std::uint32_t place = 0; job.areRanksNumberedHere && place < members.size(); ++place)
        members[place].rank = Rank{place};
}

void splitTimes(Job& job)
{
    for (std::uint32_t index = 0; Collective& collective : job.collectives) {
        collective.last = std::ranges::max(job.partsOf(collective), {},
                                           [&job](TransferRef part) { return job[part].time.start; });
        for (const TransferRef part : job.partsOf(collective)) {
            Transfer& transfer = job.members[part.member].transfers[part.transfer];
            const Time released = job.waitsIn(collective, part)
                                      ? std::min(job[collective.last].time.start, transfer.time.end)
                                      : transfer.time.start;
            if (transfer.collective == noIndex || released > transfer.released) {
                transfer.collective = index;
                transfer.released = released;
            }
        }
        ++index;
    }
}

} // namespace

bool Job::waitsIn(const Collective& collective, TransferRef part) const
{
    const Interval time = (*this)[part].time;
    // A kernel that lasted long, and ended just as the last rank came, is off by the clocks' error alone.
    const Duration slack = std::min(tolerance::alignedClocks, time.length() / tolerance::muchLonger);
    return kindOf(part).needsEveryRank() || time.end + slack > (*this)[collective.last].time.start;
}

bool Job::isFullyMatched(TransferRef part) const
{
    const std::uint32_t collective = (*this)[part].collective;
    const TransferKind& kind = kindOf(part);
    if (collective == noIndex || kind.exchange == Exchange::SendReceive)
        return collective != noIndex;
    return kind.groupSize == 0 ? members.size() >= rankCount
                               : collectives[collective].partCount >= kind.groupSize;
}

std::uint32_t Job::groupSizeOf(TransferRef part) const
{
    const std::uint32_t collective = (*this)[part].collective;
    return kindOf(part).groupSize > 0 || collective == noIndex ? kindOf(part).groupSize
                                                               : collectives[collective].partCount;
}

TransferRef Job::transferOf(std::uint32_t member, SpanId span, Time start) const
{
    const std::vector<Transfer>& transfers = members[member].transfers;
    const auto keyOf = [](const Transfer& transfer) { return std::pair{transfer.time.start, transfer.span}; };
    const auto found = std::ranges::lower_bound(transfers, std::pair{start, span}, {}, keyOf);
    const bool isOwn = found != transfers.end() && found->span == span;
    return {member, isOwn ? static_cast<std::uint32_t>(found - transfers.begin()) : noIndex};
}

std::optional<TransferRef> Job::find(const Trace& trace, SpanId span) const
{
    for (std::uint32_t member = 0; member < members.size(); ++member) {
        if (members[member].process != trace.lane(span).process)
            continue;
        if (const TransferRef found = transferOf(member, span, trace.start(span)); found.transfer != noIndex)
            return found;
    }
    return std::nullopt;
}

JobPtr jobOf(const Trace& trace, const std::stop_token& stop)
{
    Job job{participantsOf(trace, stop)};
    if (job.members.empty())
        return nullptr;
    for (const ProcessInfo& process : trace.info().processes)
        job.rankCount = std::max(job.rankCount, process.rankCount);
    numberRanks(job);
    matchCollectives(job, stop);
    splitTimes(job);
    return std::make_shared<const Job>(std::move(job));
}

} // namespace streamscope
