#include "ranks/end_voting.h"

#include "ranks/rank_tolerances.h"

#include <cmath>
#include <numeric>
#include <set>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr std::ptrdiff_t mostVoters = 96;
/// How many kernels from its own place, by order or by the clock, a kernel's partner may be.
constexpr std::ptrdiff_t partnerReach = 24;
/// Ends that are nearer than this are no better evidence.
constexpr Duration finestGap = 2us;

/// For the shift at which two kernels would end together.
struct Vote {
    Duration shift{};
    double weight = 0;
    std::ptrdiff_t voter = 0;
};

bool hasWaitedFor(const Transfer& waiter, const Transfer& comer)
{
    return waiter.time.length() >= tolerance::waitForPeer &&
           waiter.time.length() / tolerance::muchLonger >= comer.time.length();
}

/// The place of the first kernel that ends at `time` or later.
std::ptrdiff_t placeOfEnd(const PlacedParticipant& placed, Time time)
{
    const std::vector<Transfer>& transfers = placed.participant->transfers;
    const auto endsSooner = [&](const Transfer& one) { return one.time.end + placed.shift < time; };
    return std::ranges::partition_point(transfers, endsSooner) - transfers.begin();
}

/// Of the placed ranks' kernels that end with this one, itself included, how many `counts(kernel)` holds for.
std::ptrdiff_t countEndingWith(const Transfer& transfer, Duration shift,
                               std::span<const PlacedParticipant> placed, auto counts)
{
    const Time end = transfer.time.end + shift;
    return std::ranges::count_if(placed, [&](const PlacedParticipant& other) {
        const std::vector<Transfer>& transfers = other.participant->transfers;
        const std::ptrdiff_t at = placeOfEnd(other, end - tolerance::collectiveEnds);
        return at < std::ssize(transfers) &&
               transfers[at].time.end + other.shift <= end + tolerance::collectiveEnds &&
               counts(transfers[at]);
    });
}

bool isMessage(const TransferKind& kind)
{
    return kind.exchange == Exchange::SendReceive;
}

/// Groups that never meet keep the same pace too, so their ends also agree at some shift. A long wait tells
/// them apart: it ends when its last rank comes. One that no placed rank ends tells most, since a wait of
/// `own` may be for a rank that is yet to be placed.
void addVotes(const Participant& own, const PlacedParticipant& other,
              std::span<const PlacedParticipant> placed, std::vector<Vote>& votes)
{
    const std::vector<Transfer>& theirs = other.participant->transfers;
    const std::ptrdiff_t count = std::min(std::ssize(own.transfers), mostVoters);
    const bool mayBeAnywhere =
        theirs.size() != own.transfers.size() || std::ranges::any_of(own.kinds, isMessage);
    const std::ptrdiff_t first = (std::ssize(own.transfers) - count) / 2;
    for (std::ptrdiff_t voter = first; voter < first + count; ++voter) {
        const Transfer& mine = own.transfers[voter];
        const std::ptrdiff_t byOrder = voter * std::ssize(theirs) / std::ssize(own.transfers);
        const std::ptrdiff_t byClock = placeOfEnd({other.participant}, mine.time.end);
        const auto vote = [&](std::ptrdiff_t at) {
            if (at < 0 || at >= std::ssize(theirs) ||
                !own.kinds[mine.kind].agreesWith(other.participant->kinds[theirs[at].kind]))
                return;
            // A message has two ends.
            if (isMessage(own.kinds[mine.kind]) &&
                countEndingWith(theirs[at], other.shift, placed, [](const Transfer&) { return true; }) % 2 ==
                    0)
                return;
            const auto endsIt = [&](const Transfer& comer) { return hasWaitedFor(theirs[at], comer); };
            const bool endsTheirWait =
                endsIt(mine) && countEndingWith(theirs[at], other.shift, placed, endsIt) == 0;
            const double weight = endsTheirWait ? 16 : hasWaitedFor(mine, theirs[at]) ? 4 : 1;
            // Ranks that make the same calls meet in order. In a pipeline the order says nothing.
            const double byPlace = mayBeAnywhere || at == voter ? weight : 0.5;
            votes.push_back({theirs[at].time.end + other.shift - mine.time.end, byPlace, voter});
        };
        for (std::ptrdiff_t away = -partnerReach; away <= partnerReach; ++away) {
            vote(byOrder + away);
            if (std::abs(byClock + away - byOrder) > partnerReach)
                vote(byClock + away);
        }
    }
}

std::span<const Vote> votesNear(std::span<const Vote> votes, Duration shift, Duration within)
{
    return {std::ranges::lower_bound(votes, shift - within, {}, &Vote::shift),
            std::ranges::upper_bound(votes, shift + within, {}, &Vote::shift)};
}

/// The nearer a vote is to a shift, the less likely it is chance, and the more it counts.
double worthOf(const Vote& vote, Duration shift)
{
    return vote.weight * std::log(ratio(tolerance::collectiveEnds + finestGap,
                                        std::chrono::abs(vote.shift - shift) + finestGap));
}

/// Votes come in order. Of the shifts that have most, the one that is best with each voter counted once.
Duration winnerOf(std::span<const Vote> votes)
{
    constexpr std::size_t mostCandidates = 256;
    std::vector<Vote> candidates;
    for (const Vote& vote : votes) {
        if (candidates.empty() || vote.shift - candidates.back().shift >= finestGap)
            candidates.push_back({vote.shift});
        candidates.back().weight += vote.weight;
    }
    std::ranges::stable_sort(candidates, std::greater{}, &Vote::weight);
    Vote best;
    for (const Vote& candidate : candidates | std::views::take(mostCandidates)) {
        std::array<double, mostVoters> worths{};
        for (const Vote& vote : votesNear(votes, candidate.shift, tolerance::collectiveEnds)) {
            double& worth = worths.at(vote.voter % mostVoters);
            worth = std::max(worth, worthOf(vote, candidate.shift));
        }
        if (const double sum = std::reduce(worths.begin(), worths.end()); sum > best.weight)
            best = {candidate.shift, sum};
    }
    return best.shift;
}

} // namespace

std::optional<Duration> shiftByEnds(const Participant& own, std::span<const PlacedParticipant> placed)
{
    constexpr std::size_t fewestVoters = 3;
    std::vector<Vote> votes;
    for (const PlacedParticipant& other : placed)
        addVotes(own, other, placed, votes);
    std::ranges::sort(votes, {}, &Vote::shift);
    const Duration winner = winnerOf(votes);
    std::set<std::ptrdiff_t> voters;
    for (const Vote& vote : votesNear(votes, winner, tolerance::collectiveEnds / 2))
        voters.insert(vote.voter);
    const auto asked = static_cast<double>(std::min(std::ssize(own.transfers), mostVoters));
    if (voters.size() < fewestVoters ||
        static_cast<double>(voters.size()) < asked * (1 - tolerance::leastMet))
        return std::nullopt;
    return winner;
}

} // namespace streamscope
