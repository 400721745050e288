#include "ranks/matching.h"

#include "base/quantities.h"
#include "base/sorting.h"
#include "base/text.h"
#include "ranks/channels.h"
#include "ranks/rank_tolerances.h"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace streamscope {
namespace {

/// Walks along two series, and pairs the kernels that are one collective.
class Pairing {
public:
    /// It gives up after `mostFaults`.
    Pairing(const TransferSeries& lead, const TransferSeries& other, std::size_t mostFaults)
        : m_lead(lead),
          m_other(other),
          m_slack(tolerance::alignedClocks +
                  shareOf(lead.time(lead.size() - 1).end - lead.time(0).start, tolerance::clockDrift))
    {
        for (Place at; at.lead < lead.size() && at.other < other.size() && faults <= mostFaults;) {
            const bool hasBetter = meet({at.lead + 1, at.other}) || meet({at.lead, at.other + 1});
            if (meet(at) || mayMeet(at, hasBetter)) {
                met += meet(at) ? 1 : 0;
                pairs.push_back({at.lead++, at.other++});
            } else if (!hasBetter && gapAt(at) <= tolerance::clock) {
                noteFault({at.lead++, at.other++});
            } else if (lead.time(at.lead).end < other.time(at.other).end) {
                skip({at.lead++, absent});
            } else {
                skip({absent, at.other++});
            }
        }
    }

    static constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();
    struct Place {
        std::size_t lead = 0;
        std::size_t other = 0;
    };

    std::vector<Place> pairs;
    std::size_t met = 0; ///< The pairs that ran together.
    /// Kernels that differ from the other rank's, or that it lacks although its file covers their time.
    std::size_t faults = 0;
    Place firstFault;

private:
    Duration gapAt(Place at) const { return gapBetween(m_lead.time(at.lead), m_other.time(at.other)); }
    bool agree(Place at) const { return m_lead.kind(at.lead).agreesWith(m_other.kind(at.other)); }
    bool meet(Place at) const
    {
        return at.lead < m_lead.size() && at.other < m_other.size() && gapAt(at) < Duration{} && agree(at);
    }

    /// Kernels that did not run together are a pair all the same where a buffer or the clocks explain it.
    bool mayMeet(Place at, bool hasBetter) const
    {
        if (!agree(at))
            return false;
        const bool needsBoth = m_lead.kind(at.lead).needsEveryRank();
        const bool areInStep = m_lead.size() - at.lead == m_other.size() - at.other;
        return (!hasBetter || (areInStep && at.lead == at.other)) && (!needsBoth || gapAt(at) <= m_slack);
    }

    void skip(Place at)
    {
        if (at.lead == absent ? at.other > 0 && m_other.time(at.other).start > m_lead.time(0).end
                              : at.lead > 0 && m_lead.time(at.lead).start > m_other.time(0).end)
            noteFault(at);
    }

    void noteFault(Place at)
    {
        if (faults++ == 0)
            firstFault = at;
    }

    const TransferSeries& m_lead;
    const TransferSeries& m_other;
    Duration m_slack;
};

std::string differenceText(const TransferSeries& lead, const TransferSeries& other, const Pairing& pairing)
{
    const auto [atLead, atOther] = pairing.firstFault;
    const auto told = [](const TransferSeries& series, std::size_t at) {
        return fmt::format("rank {} has {}", indexOf(series.participant->rank),
                           at == Pairing::absent
                               ? "none"
                               : fmt::format("its number {} ({})", at + 1, series.kind(at).text()));
    };
    return pairing.faults == 0
               ? fmt::format("none of rank {}'s runs while one of rank {}'s does",
                             indexOf(other.participant->rank), indexOf(lead.participant->rank))
               : fmt::format(
                     "where {}, {}{}", atLead == Pairing::absent ? told(other, atOther) : told(lead, atLead),
                     atLead == Pairing::absent ? told(lead, atLead) : told(other, atOther),
                     pairing.faults > 1 ? fmt::format(", and {} more differ", pairing.faults - 1) : "");
}

std::string mismatchText(const TransferSeries& lead, const TransferSeries& other, const Pairing& pairing)
{
    return fmt::format(
        "The collectives of group {:.60} do not match: {}. The ranks made different calls, records "
        "were lost, or the files are of different runs. Those kernels keep their recorded times.",
        lead.kind(0).group, differenceText(lead, other, pairing));
}

class Matcher {
public:
    Matcher(Job& job, std::stop_token stop) : m_job(job), m_stop(std::move(stop))
    {
        for (const Participant& member : job.members) {
            m_isMatched.emplace_back(member.transfers.size());
            m_guessOf.emplace_back(member.transfers.size(), noIndex);
        }
    }

    void run()
    {
        const Channels channels = channelsOf(m_job.members);
        std::ranges::for_each(channels.named,
                              [this](const TransferChannel& channel) { matchNamed(channel); });
        matchUnnamed(channels.unnamed);
        matchByEnds();
        std::ranges::for_each(m_guesses, [this](const auto& parts) { add(parts); });
        if (m_job.collectives.empty() && m_job.warnings.empty() && !m_job.areRanksNumberedHere &&
            m_job.members.size() > 1 && !channels.unnamed.empty())
            m_job.warnings.emplace_back(
                "The ranks' collectives do not match: the trace names no groups, and no two ranks' kernels "
                "run together. They are of different groups or runs, and keep their recorded times.");
    }

private:
    /// The parts of the collective that each of a series' kernels is in.
    using Gathered = std::vector<std::vector<TransferRef>>;

    static Gathered begin(const TransferSeries& lead)
    {
        Gathered gathered;
        for (const std::uint32_t transfer : lead.transfers)
            gathered.push_back({{lead.member, transfer}});
        return gathered;
    }

    static void join(Gathered& gathered, const TransferSeries& series, const Pairing& pairing)
    {
        for (const auto [lead, other] : pairing.pairs)
            gathered[lead].push_back({series.member, series.transfers[other]});
    }

    void add(std::span<const TransferRef> parts)
    {
        if (parts.size() < 2)
            return;
        m_job.collectives.push_back(
            {static_cast<std::uint32_t>(m_job.parts.size()), static_cast<std::uint32_t>(parts.size())});
        m_job.parts.insert(m_job.parts.end(), parts.begin(), parts.end());
        for (const TransferRef part : parts)
            m_isMatched[part.member][part.transfer] = true;
    }

    /// Makes one collective of these kernels and all that they were taken to go with, unless a rank would be
    /// in it twice. A stream may serve several groups, so a kernel's partners by order may be only some of
    /// its own.
    void guess(std::span<const TransferRef> parts)
    {
        if (parts.size() < 2)
            return;
        std::vector<TransferRef> all;
        std::set<std::uint32_t> earlier;
        for (const TransferRef part : parts) {
            if (const std::uint32_t known = m_guessOf[part.member][part.transfer]; known == noIndex)
                all.push_back(part);
            else if (earlier.insert(known).second)
                all.insert(all.end(), m_guesses[known].begin(), m_guesses[known].end());
        }
        std::ranges::sort(all);
        if (std::ranges::adjacent_find(all, {}, &TransferRef::member) != all.end() ||
            (earlier.size() == 1 && all.size() == m_guesses[*earlier.begin()].size()))
            return;
        for (const std::uint32_t known : earlier)
            m_guesses[known] = std::vector<TransferRef>{};
        for (const TransferRef part : all)
            m_guessOf[part.member][part.transfer] = static_cast<std::uint32_t>(m_guesses.size());
        m_guesses.push_back(std::move(all));
    }

    void matchNamed(const TransferChannel& channel)
    {
        constexpr std::size_t mostWarnings = 3;
        const TransferSeries& lead = *std::ranges::max_element(channel.series, {}, &TransferSeries::size);
        Gathered gathered = begin(lead);
        bool hasWarned = channel.isOfMessages || m_job.warnings.size() >= mostWarnings;
        for (const TransferSeries& series : channel.series) {
            throwIfStopped(m_stop);
            if (&series == &lead)
                continue;
            const Pairing pairing{lead, series, Pairing::absent};
            join(gathered, series, pairing);
            if ((pairing.faults > 0 || pairing.pairs.empty()) && !std::exchange(hasWarned, true))
                m_job.warnings.push_back(mismatchText(lead, series, pairing));
        }
        std::ranges::for_each(gathered, [this](const auto& parts) { add(parts); });
    }

    /// Streams whose kernels nearly always run together are taken for one group's.
    void matchUnnamed(std::span<const TransferSeries> all)
    {
        std::vector<bool> isTaken(all.size());
        for (std::size_t first = 0; first < all.size(); ++first) {
            if (isTaken[first])
                continue;
            const TransferSeries& lead = all[first];
            Gathered gathered = begin(lead);
            std::uint32_t joined = lead.member;
            for (std::size_t next = first + 1; next < all.size(); ++next) {
                throwIfStopped(m_stop);
                const TransferSeries& series = all[next];
                if (isTaken[next] || series.member == joined)
                    continue;
                const std::size_t fewer = std::min(lead.size(), series.size());
                const auto mostFaults =
                    static_cast<std::size_t>(static_cast<double>(fewer) * (1 - tolerance::leastMet));
                const Pairing pairing{lead, series, mostFaults};
                if (pairing.faults <= mostFaults && 2 * pairing.met > fewer) {
                    join(gathered, series, pairing);
                    isTaken[next] = true;
                    joined = series.member;
                }
            }
            std::ranges::for_each(gathered, [this](const auto& parts) { guess(parts); });
        }
    }

    /// What no name has matched, such as a send without its peer, goes with what ends at the same moment.
    void matchByEnds()
    {
        std::vector<TransferRef> left;
        for (std::uint32_t member = 0; member < m_isMatched.size(); ++member) {
            for (std::uint32_t transfer = 0; transfer < m_isMatched[member].size(); ++transfer) {
                if (!m_isMatched[member][transfer])
                    left.push_back({member, transfer});
            }
        }
        const auto keyOf = [this](TransferRef part) {
            return std::tuple{std::string_view{m_job.kindOf(part).group}, m_job.kindOf(part).exchange,
                              m_job[part].time.end};
        };
        sortBy(left, keyOf, m_stop);
        std::vector<const TransferRef*> seenIn(m_job.members.size());
        for (std::span<const TransferRef> rest = left; !rest.empty();) {
            const TransferKind& kind = m_job.kindOf(rest.front());
            const Time end = m_job[rest.front()].time.end;
            const auto others = std::ranges::find_if(rest, [&](TransferRef part) {
                return m_job.kindOf(part).group != kind.group || !m_job.kindOf(part).agreesWith(kind) ||
                       m_job[part].time.start > end || m_job[part].time.end < end ||
                       m_job[part].time.end > end + tolerance::collectiveEnds ||
                       std::exchange(seenIn[part.member], rest.data()) == rest.data();
            });
            guess({rest.begin(), others});
            rest = {others, rest.end()};
        }
    }

    Job& m_job;
    std::stop_token m_stop;
    std::vector<std::vector<bool>> m_isMatched;
    Gathered m_guesses; ///< From timing alone. One that has become part of another is empty.
    std::vector<std::vector<std::uint32_t>> m_guessOf;
};

} // namespace

void matchCollectives(Job& job, const std::stop_token& stop)
{
    if (job.members.size() > 1)
        Matcher{job, stop}.run();
}

std::string mostlyMismatched(std::span<const Participant> members, const std::stop_token& stop)
{
    // A few that differ may be all that a short file has.
    constexpr std::size_t fewestFaults = 3;
    struct Score {
        std::size_t pairs = 0;
        std::size_t faults = 0;
        std::string difference;
    };
    std::vector<Score> scores(members.size());
    for (const TransferChannel& channel : channelsOf(members).named) {
        const TransferSeries& lead = *std::ranges::max_element(channel.series, {}, &TransferSeries::size);
        for (const TransferSeries& series : channel.series) {
            throwIfStopped(stop);
            if (&series == &lead || channel.isOfMessages)
                continue;
            const Pairing pairing{lead, series, Pairing::absent};
            Score& score = scores[series.member];
            score.pairs += pairing.pairs.size();
            score.faults += pairing.pairs.empty() ? series.size() : pairing.faults;
            if (score.difference.empty() && score.faults > 0)
                score.difference = fmt::format("most collectives of group {:.60} do not match: {}",
                                               lead.kind(0).group, differenceText(lead, series, pairing));
        }
    }
    const auto odd = std::ranges::find_if(scores, [](const Score& score) {
        return score.faults >= fewestFaults && score.faults > score.pairs;
    });
    return odd == scores.end() ? "" : odd->difference;
}

} // namespace streamscope
