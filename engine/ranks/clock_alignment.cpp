#include "ranks/clock_alignment.h"

#include "base/quantile.h"
#include "base/stopping.h"
#include "ranks/channels.h"
#include "ranks/end_voting.h"
#include "ranks/rank_tolerances.h"

#include <deque>
#include <numeric>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// How one series lies against another, if its kernels are paired with the other's in order from some place.
struct Fit {
    Duration offset{};     ///< To add to its times.
    Duration spread{};     ///< Of the differences between the pairs' ends.
    double met = 0;        ///< The share of the pairs that then run together.
    bool isWhole = false;  ///< Every kernel of both has its pair.
    bool keepsPace = true; ///< The ends lie no further apart than moving data and the clocks' drift explain.

    /// Steps are alike, so a pairing that is a step off fits too, only less sharply. Where that does not
    /// tell, the order does, and then the clocks.
    bool isBetterThan(const Fit& other) const
    {
        if (std::abs(met - other.met) > 1 - tolerance::leastMet)
            return met > other.met;
        const auto isSharper = [](const Fit& a, const Fit& b) {
            return a.spread <= tolerance::collectiveEnds &&
                   (a.spread + tolerance::clock) * tolerance::muchLonger < b.spread;
        };
        if (isSharper(*this, other) || isSharper(other, *this))
            return spread < other.spread;
        return std::pair{!isWhole, std::chrono::abs(offset)} <
               std::pair{!other.isWhole, std::chrono::abs(other.offset)};
    }
};

constexpr std::ptrdiff_t mostSampled = 127;

using Pairs = std::vector<std::pair<Interval, Interval>>;

/// A buffer lets a send and its receive end far apart, but not where one has waited for the other.
bool showsWait(Interval a, Interval b)
{
    return hasWaitedFor(a, b) || hasWaitedFor(b, a);
}

/// A sample of the kernels that must have run together, if `own[i]` goes with `other[i + slip]`. Empty if
/// they are of other kinds.
Pairs pairsAt(const TransferSeries& other, const TransferSeries& own, std::ptrdiff_t slip)
{
    const std::ptrdiff_t first = std::max<std::ptrdiff_t>(-slip, 0);
    const std::ptrdiff_t count = std::min(std::ssize(own), std::ssize(other) - slip) - first;
    if (2 * count < std::min(std::ssize(own), std::ssize(other)) || count <= 0)
        return {};
    Pairs pairs;
    const std::ptrdiff_t sampled = std::min(count, mostSampled);
    for (std::ptrdiff_t taken = 0, disagreeing = 0; taken < sampled; ++taken) {
        const std::size_t at = first + taken * count / sampled;
        const TransferKind& kind = own.kind(at);
        const std::pair times{other.time(at + slip), own.time(at)};
        if (!kind.agreesWith(other.kind(at + slip))) {
            if (2 * ++disagreeing > sampled)
                return {};
        } else if (kind.needsEveryRank() || showsWait(times.first, times.second)) {
            pairs.push_back(times);
        }
    }
    return pairs;
}

double shareEndingTogether(const Pairs& pairs, Duration offset)
{
    const auto count = std::ranges::count_if(pairs, [offset](const auto& pair) {
        return std::chrono::abs(pair.first.end - pair.second.end - offset) <= tolerance::collectiveEnds;
    });
    return static_cast<double>(count) / static_cast<double>(pairs.size());
}

/// What may explain a difference between two series' ends, other than their clocks.
struct Leeway {
    Duration moving{}; ///< The usual length of their collectives on the rank that waits least.
    bool isOneMachine = false;
};

Duration usualLengthOf(const TransferSeries& series)
{
    std::vector<Duration> lengths(series.size());
    for (std::size_t at = 0; at < series.size(); ++at)
        lengths[at] = series.time(at).length();
    return quantileOf(lengths, 0.5);
}

Fit fitOf(const Pairs& pairs, Leeway leeway)
{
    std::vector<Duration> differences;
    for (const auto& [other, own] : pairs)
        differences.push_back(other.end - own.end);
    const Duration median = quantileOf(differences, 0.5);
    const Duration spread = quantileOf(differences, 0.75) - quantileOf(differences, 0.25);
    const Duration slack =
        tolerance::clock + shareOf(pairs.back().first.end - pairs.front().first.start, tolerance::clockDrift);
    const auto metWith = [&](Duration offset) {
        const auto count = std::ranges::count_if(pairs, [&](const auto& pair) {
            return gapBetween(pair.first, {pair.second.start + offset, pair.second.end + offset}) <= slack;
        });
        return static_cast<double>(count) / static_cast<double>(pairs.size());
    };
    // On one clock, ends are apart by at most the time that data takes to move. Ranks that take turns on a
    // GPU come near that, so less is laid to the clocks only where it is steady and they may differ.
    Duration explained = leeway.moving;
    if (pairs.size() > 2 && !leeway.isOneMachine)
        explained = std::min(explained, tolerance::muchLonger *
                                            (quantileOf(differences, 0.9) - quantileOf(differences, 0.1)));
    if (std::chrono::abs(median) <= tolerance::collectiveEnds + explained && metWith({}) >= metWith(median))
        return {{}, spread, metWith({})};
    return {.offset = median,
            .spread = spread,
            .met = metWith(median),
            .keepsPace = spread <= leeway.moving + tolerance::collectiveEnds + slack};
}

/// Whether each of a sample of `own` ends with some kernel of `other`, whatever their order.
bool allEndWithSome(const TransferSeries& other, const TransferSeries& own)
{
    const std::size_t sampled = std::min<std::size_t>(own.size(), mostSampled);
    const auto endOf = [&other](std::uint32_t transfer) {
        return other.participant->transfers[transfer].time.end;
    };
    for (std::size_t taken = 0; taken < sampled; ++taken) {
        const Time end = own.time(taken * own.size() / sampled).end;
        const auto next = std::ranges::partition_point(other.transfers, [&](std::uint32_t transfer) {
            return endOf(transfer) < end - tolerance::collectiveEnds;
        });
        if (next == other.transfers.end() || endOf(*next) > end + tolerance::collectiveEnds)
            return false;
    }
    return true;
}

/// The files may begin at different collectives, and the clocks may be off by many.
std::optional<Fit> bestFit(const TransferSeries& other, const TransferSeries& own, double leastMet,
                           Leeway leeway)
{
    // Where a file has lost a kernel, no one pairing by order fits both sides of the gap.
    const auto& [fewer, more] = own.size() < other.size() ? std::tie(own, other) : std::tie(other, own);
    if (fewer.size() < more.size() && allEndWithSome(more, fewer))
        return Fit{.met = 1};
    constexpr std::ptrdiff_t reach = 24;
    const std::ptrdiff_t middle = std::ssize(own) / 2;
    const auto endsSooner = [&](std::uint32_t transfer) {
        return other.participant->transfers[transfer].time.end < own.time(middle).end;
    };
    const std::ptrdiff_t byClock =
        std::ranges::partition_point(other.transfers, endsSooner) - other.transfers.begin() - middle;
    std::vector<std::ptrdiff_t> slips;
    for (std::ptrdiff_t away = 0; away <= reach; ++away) {
        for (const std::ptrdiff_t centre : {std::ptrdiff_t{0}, std::ssize(other) - std::ssize(own), byClock})
            slips.insert(slips.end(), {centre + away, centre - away});
    }
    std::optional<Fit> best;
    for (auto slip = slips.begin(); slip != slips.end(); ++slip) {
        const Pairs pairs =
            std::find(slips.begin(), slip, *slip) == slip ? pairsAt(other, own, *slip) : Pairs{};
        if (pairs.empty() || (*slip != 0 && pairs.size() < 3 && best))
            continue;
        Fit fit = fitOf(pairs, leeway);
        fit.isWhole = *slip == 0 && own.size() == other.size();
        // A stream may serve several groups, of which the two ranks share one. That one vouches for the
        // clocks.
        if (fit.isWhole && own.kind(0).group.empty() &&
            shareEndingTogether(pairs, fit.offset) < tolerance::leastMet &&
            shareEndingTogether(pairs, {}) >= 1 - tolerance::leastMet)
            return Fit{.met = 1, .isWhole = true};
        if (fit.met >= leastMet && (!best || fit.isBetterThan(*best)))
            best = fit;
        if (best && best->isWhole && best->met == 1 &&
            (best->offset == 0ns || best->spread <= tolerance::muchLonger * tolerance::clock))
            break; // None could be better.
    }
    return best;
}

class ClockAligner {
public:
    ClockAligner(std::span<const Participant> participants, std::span<const std::uint32_t> clocks,
                 std::span<const std::uint32_t> machines, std::stop_token stop)
        : m_channels(channelsOf(participants)),
          m_clocks(clocks),
          m_machines(machines),
          m_stop(std::move(stop)),
          m_corrections(machines.size()),
          m_isPlaced(machines.size()),
          m_named(machines.size()),
          m_unnamed(machines.size()),
          m_nameless(machines.size())
    {
        for (std::size_t member = 0; member < participants.size(); ++member) {
            const auto lacksName = [](const TransferKind& kind) {
                return kind.exchange == Exchange::SendReceive ? kind.routes.empty() : kind.group.empty();
            };
            if (std::ranges::any_of(participants[member].kinds, lacksName))
                m_nameless[clocks[member]] = &participants[member];
        }
        for (const TransferChannel& channel : m_channels.named) {
            for (const TransferSeries& series : channel.series) {
                m_named[clockOf(series)].emplace_back(&channel, &series);
                noteLength(&channel, series);
            }
        }
        for (const TransferSeries& series : m_channels.unnamed) {
            m_unnamed[clockOf(series)].push_back(&series);
            noteLength(nullptr, series);
        }
    }

    std::vector<ClockCorrection> run() &&
    {
        for (std::uint32_t clock = 0; clock < m_corrections.size(); ++clock) {
            if (m_isPlaced[clock])
                continue;
            if (!tieByEnds(clock))
                tieByTiming(clock);
            spreadFrom(clock);
        }
        std::vector<Duration> shifts;
        for (const ClockCorrection& correction : m_corrections) {
            if (correction.isTied)
                shifts.push_back(correction.shift);
        }
        // The clock that most ranks have is the right one.
        const Duration usual = shifts.size() > 2 ? quantileOf(shifts, 0.5) : 0ns;
        for (ClockCorrection& correction : m_corrections) {
            if (correction.isTied && std::chrono::abs(usual) > tolerance::collectiveEnds)
                correction.shift -= usual;
        }
        return std::move(m_corrections);
    }

private:
    std::uint32_t clockOf(const TransferSeries& series) const { return m_clocks[series.member]; }

    /// Without a channel, series of one length may be one group's.
    void noteLength(const TransferChannel* channel, const TransferSeries& series)
    {
        const Duration length = usualLengthOf(series);
        Duration& least =
            m_moving.try_emplace({channel, channel == nullptr ? series.size() : 0}, length).first->second;
        least = std::min(least, length);
    }

    std::optional<Fit> fitTo(const TransferChannel* channel, const TransferSeries& anchor,
                             const TransferSeries& series, double leastMet) const
    {
        return bestFit(anchor, series, leastMet,
                       {m_moving.at({channel, channel == nullptr ? series.size() : 0}),
                        m_machines[clockOf(anchor)] == m_machines[clockOf(series)]});
    }

    void tie(std::uint32_t clock, std::uint32_t placed, Duration offset)
    {
        // Along a chain of crafted files the sum could overflow.
        constexpr Duration longest = std::chrono::years{60};
        m_corrections[clock].shift = std::clamp(m_corrections[placed].shift + offset, -longest, longest);
        m_corrections[clock].isTied = m_corrections[placed].isTied = true;
    }

    /// Places every clock that named groups tie to this one.
    void spreadFrom(std::uint32_t first)
    {
        // A series that has lost a kernel fits on one side of the gap only.
        constexpr double leastMet = 0.5;
        m_isPlaced[first] = true;
        for (std::deque<std::uint32_t> due{first}; !due.empty(); due.pop_front()) {
            const std::uint32_t placed = due.front();
            m_placed.push_back(placed);
            for (const auto& [channel, anchor] : m_named[placed]) {
                // A second try serves where the first rank's file is the odd one.
                if (++m_tries[channel] > 2)
                    continue;
                for (const TransferSeries& series : channel->series) {
                    throwIfStopped(m_stop);
                    const std::uint32_t clock = clockOf(series);
                    if (m_isPlaced[clock])
                        continue;
                    if (const std::optional<Fit> fit = fitTo(channel, *anchor, series, leastMet)) {
                        tie(clock, placed, fit->offset);
                        m_isPlaced[clock] = true;
                        m_corrections[clock].isContradicted =
                            fit->met < tolerance::leastMet || !fit->keepsPace;
                        due.push_back(clock);
                    } else if (series.kind(0).needsEveryRank()) {
                        m_corrections[clock].isContradicted = true;
                    }
                }
            }
        }
    }

    /// Without names, a rank's partners are sought among the first ranks and those just before it.
    std::vector<std::uint32_t> likelyPartners() const
    {
        std::vector<std::uint32_t> clocks = m_placed;
        if (clocks.size() > 2 * mostTried)
            clocks.erase(clocks.begin() + mostTried, clocks.end() - mostTried);
        return clocks;
    }

    bool tieByEnds(std::uint32_t clock)
    {
        throwIfStopped(m_stop);
        std::vector<std::uint32_t> partners = likelyPartners();
        std::erase_if(partners, [this](std::uint32_t placed) { return m_nameless[placed] == nullptr; });
        const auto sharesMachine = [&](std::uint32_t placed) {
            return m_machines[placed] == m_machines[clock];
        };
        if (m_nameless[clock] == nullptr || std::ranges::any_of(partners, sharesMachine))
            return false;
        std::vector<PlacedParticipant> others;
        others.reserve(partners.size());
        for (const std::uint32_t placed : partners)
            others.push_back({m_nameless[placed], m_corrections[placed].shift});
        const std::optional<Duration> shift = shiftByEnds(*m_nameless[clock], others);
        if (!shift)
            return false;
        const auto offsetFrom = [&](std::uint32_t placed) { return *shift - m_corrections[placed].shift; };
        const std::uint32_t nearest = std::ranges::min(
            partners, {}, [&](std::uint32_t placed) { return std::chrono::abs(offsetFrom(placed)); });
        const Duration offset = offsetFrom(nearest);
        tie(clock, nearest, std::chrono::abs(offset) <= tolerance::collectiveEnds ? 0ns : offset);
        return true;
    }

    /// Where ends lie far apart, or are few, a stream's kernels go with those that they fit best in order.
    void tieByTiming(std::uint32_t clock)
    {
        std::optional<Fit> best;
        for (const std::uint32_t placed : likelyPartners()) {
            for (const TransferSeries* anchor : m_unnamed[placed] | std::views::take(2 * mostTried)) {
                for (const TransferSeries* series : m_unnamed[clock] | std::views::take(2 * mostTried)) {
                    throwIfStopped(m_stop);
                    const std::optional<Fit> fit = fitTo(nullptr, *anchor, *series, tolerance::leastMet);
                    if (fit && (!best || fit->isBetterThan(*best))) {
                        best = fit;
                        tie(clock, placed, fit->offset);
                    }
                }
            }
        }
    }

    static constexpr std::size_t mostTried = 4;

    Channels m_channels;
    std::span<const std::uint32_t> m_clocks;
    std::span<const std::uint32_t> m_machines;
    std::stop_token m_stop;
    std::vector<ClockCorrection> m_corrections;
    std::vector<bool> m_isPlaced;
    std::vector<std::uint32_t> m_placed; ///< In order.
    std::vector<std::vector<std::pair<const TransferChannel*, const TransferSeries*>>> m_named;
    std::vector<std::vector<const TransferSeries*>> m_unnamed;
    std::vector<const Participant*> m_nameless; ///< For each clock, one that has kernels without names.
    std::map<const TransferChannel*, int> m_tries;
    std::map<std::pair<const TransferChannel*, std::size_t>, Duration> m_moving;
};

} // namespace

std::vector<ClockCorrection> alignClocks(std::span<const Participant> participants,
                                         std::span<const std::uint32_t> clocks,
                                         std::span<const std::uint32_t> machines, const std::stop_token& stop)
{
    return ClockAligner{participants, clocks, machines, stop}.run();
}

} // namespace streamscope
