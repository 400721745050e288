#include "ranks/end_voting.h"

#include "ranks/channels.h"
#include "ranks/rank_tolerances.h"

#include <cmath>
#include <set>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t neighbouringVoters = 64;
/// Of each rank's longest kernels. A group that meets once a step is rare among those that meet in each
/// layer.
constexpr std::size_t waitingVoters = 8;
constexpr std::size_t fewestVoters = 3;
/// How many kernels from its own place, by order or by the clock, a kernel's partner may be.
constexpr std::ptrdiff_t partnerReach = 24;
/// Ends that are nearer than this are no better evidence.
constexpr Duration finestGap = 2us;

/// For the shift at which two kernels would end together.
struct Vote {
    Duration shift{};
    double weight = 0;
    std::size_t voter = 0;
    bool isInStep = false; ///< Both have the same place among as many kernels.
    bool endsWait = false;
};

/// What the votes near one shift come to, with each voter counted once.
struct Tally {
    Duration shift{};
    double score = 0;
    std::size_t voters = 0;
    std::size_t inStep = 0;
    std::size_t endingWaits = 0;
};

bool isMessage(const TransferKind& kind)
{
    return kind.exchange == Exchange::SendReceive;
}

/// The place of the first kernel that ends at `time` or later.
std::ptrdiff_t placeOfEnd(const PlacedParticipant& placed, Time time)
{
    const std::vector<Transfer>& transfers = placed.participant->transfers;
    const auto endsSooner = [&](const Transfer& one) { return one.time.end + placed.shift < time; };
    return std::ranges::partition_point(transfers, endsSooner) - transfers.begin();
}

class Election {
public:
    Election(const Participant& own, std::span<const PlacedParticipant> placed) : m_own(own), m_placed(placed)
    {
        chooseVoters();
        for (const PlacedParticipant& other : placed)
            addVotes(other);
        std::ranges::sort(m_votes, {}, &Vote::shift);
    }

    std::optional<Duration> outcome() const
    {
        const Tally best = winner();
        // Steps are alike, so other shifts have support too. A clock stays unless it is clearly off.
        for (const PlacedParticipant& other : m_placed) {
            const Tally stay = tallyAt(other.shift);
            if (stay.voters >= fewestVoters && 2 * stay.endingWaits >= best.endingWaits &&
                (stay.inStep >= fewestVoters || 2 * stay.score >= best.score))
                return other.shift;
        }
        const bool isCommon = static_cast<double>(best.voters) >=
                              static_cast<double>(m_voters.size()) * (1 - tolerance::leastMet);
        if (best.endingWaits >= fewestVoters || (isCommon && best.voters >= fewestVoters))
            return best.shift;
        return std::nullopt;
    }

private:
    void chooseVoters()
    {
        const std::size_t size = m_own.transfers.size();
        const std::size_t count = std::min(size, neighbouringVoters);
        std::set<std::size_t> places;
        for (std::size_t taken = 0; taken < count; ++taken)
            places.insert((size - count) / 2 + taken);
        const auto addLongestOf = [&](const std::vector<Transfer>& transfers) {
            std::vector<std::size_t> longest(std::min(transfers.size(), waitingVoters));
            const auto lengthAt = [&transfers](std::size_t at) { return transfers[at].time.length(); };
            std::ranges::partial_sort_copy(std::views::iota(std::size_t{0}, transfers.size()), longest,
                                           std::greater{}, lengthAt, lengthAt);
            for (const std::size_t at : longest)
                places.insert(at * size / transfers.size());
        };
        addLongestOf(m_own.transfers);
        for (const PlacedParticipant& other : m_placed)
            addLongestOf(other.participant->transfers);
        m_voters.assign(places.begin(), places.end());
    }

    /// Of the placed ranks' kernels that end at this time, how many `counts(kernel)` holds for.
    std::ptrdiff_t countEndingAt(Time end, auto counts) const
    {
        return std::ranges::count_if(m_placed, [&](const PlacedParticipant& other) {
            const std::vector<Transfer>& transfers = other.participant->transfers;
            const std::ptrdiff_t at = placeOfEnd(other, end - tolerance::collectiveEnds);
            return at < std::ssize(transfers) &&
                   transfers[at].time.end + other.shift <= end + tolerance::collectiveEnds &&
                   counts(transfers[at]);
        });
    }

    void addVotes(const PlacedParticipant& other)
    {
        const std::vector<Transfer>& theirs = other.participant->transfers;
        // Ranks that make the same calls meet in order. In a pipeline the order says nothing.
        const bool keepsOrder =
            theirs.size() == m_own.transfers.size() && std::ranges::none_of(m_own.kinds, isMessage);
        for (std::size_t voter = 0; voter < m_voters.size(); ++voter) {
            const Transfer& mine = m_own.transfers[m_voters[voter]];
            const auto byOrder =
                static_cast<std::ptrdiff_t>(m_voters[voter] * theirs.size() / m_own.transfers.size());
            const std::ptrdiff_t byClock = placeOfEnd({other.participant}, mine.time.end);
            const auto vote = [&](std::ptrdiff_t at) {
                if (at >= 0 && at < std::ssize(theirs))
                    addVote({.weight = 0.5, .voter = voter, .isInStep = keepsOrder && at == byOrder},
                            !keepsOrder, other, theirs[at]);
            };
            for (std::ptrdiff_t away = -partnerReach; away <= partnerReach; ++away) {
                vote(byOrder + away);
                if (std::abs(byClock + away - byOrder) > partnerReach)
                    vote(byClock + away);
            }
        }
    }

    /// Groups that never meet keep the same pace too, so their ends also agree at some shift. A long wait
    /// tells them apart: it ends when its last rank comes. One that no placed rank ends tells most, since a
    /// wait of our own may be for a rank that is yet to be placed.
    void addVote(Vote vote, bool mayBeAnywhere, const PlacedParticipant& other, const Transfer& partner)
    {
        const Transfer& mine = m_own.transfers[m_voters[vote.voter]];
        const TransferKind& kind = m_own.kinds[mine.kind];
        const Time end = partner.time.end + other.shift;
        // A message has two ends.
        if (!kind.agreesWith(other.participant->kinds[partner.kind]) ||
            (isMessage(kind) && countEndingAt(end, [](const Transfer&) { return true; }) % 2 == 0))
            return;
        const auto endsIt = [&](const Transfer& comer) { return hasWaitedFor(partner.time, comer.time); };
        const bool endsTheirs = endsIt(mine) && countEndingAt(end, endsIt) == 0;
        const bool isLikely = mayBeAnywhere || vote.isInStep;
        vote.shift = end - mine.time.end;
        vote.endsWait = isLikely && (endsTheirs || hasWaitedFor(mine.time, partner.time));
        const auto [shorter, longer] = std::minmax({mine.time.length(), partner.time.length()});
        const bool waitAlike =
            shorter >= tolerance::waitForPeer && ratio(shorter, longer) >= tolerance::leastMet;
        if (isLikely)
            vote.weight = endsTheirs ? 256 : vote.endsWait || waitAlike ? 64 : 1;
        m_votes.push_back(vote);
    }

    /// The nearer a vote is to the shift, the less likely it is chance, and the more it counts.
    Tally tallyAt(Duration shift) const
    {
        std::vector<Vote> best(m_voters.size());
        const auto first =
            std::ranges::lower_bound(m_votes, shift - tolerance::collectiveEnds / 2, {}, &Vote::shift);
        const auto last =
            std::ranges::upper_bound(m_votes, shift + tolerance::collectiveEnds / 2, {}, &Vote::shift);
        for (Vote vote : std::span{first, last}) {
            vote.weight *=
                std::log(ratio(tolerance::collectiveEnds, std::chrono::abs(vote.shift - shift) + finestGap));
            if (vote.weight > best[vote.voter].weight)
                best[vote.voter] = vote;
        }
        Tally tally{shift};
        for (const Vote& vote : best) {
            tally.score += vote.weight;
            tally.voters += vote.weight > 0 ? 1 : 0;
            tally.inStep += vote.isInStep ? 1 : 0;
            tally.endingWaits += vote.endsWait ? 1 : 0;
        }
        return tally;
    }

    Tally winner() const
    {
        constexpr std::size_t mostCandidates = 256;
        std::vector<Vote> candidates;
        for (const Vote& vote : m_votes) {
            if (candidates.empty() || vote.shift - candidates.back().shift >= finestGap)
                candidates.push_back({vote.shift});
            candidates.back().weight += vote.weight;
        }
        std::ranges::stable_sort(candidates, std::greater{}, &Vote::weight);
        Tally best;
        for (const Vote& candidate : candidates | std::views::take(mostCandidates))
            best = std::ranges::max(best, tallyAt(candidate.shift), {}, &Tally::score);
        return best;
    }

    const Participant& m_own;
    std::span<const PlacedParticipant> m_placed;
    std::vector<std::size_t> m_voters; ///< Places among our own kernels.
    std::vector<Vote> m_votes;
};

} // namespace

std::optional<Duration> shiftByEnds(const Participant& own, std::span<const PlacedParticipant> placed)
{
    return Election{own, placed}.outcome();
}

} // namespace streamscope
