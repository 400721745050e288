#include "formats/import/time_axis.h"

#include "base/parallel.h"
#include "base/quantities.h"
#include "ranks/clock_alignment.h"
#include "ranks/matching.h"
#include "ranks/separate_groups.h"

#include <fmt/format.h>

#include <numeric>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Keeps what a crafted file says within the range in which sums are safe.
constexpr Duration longestShift = std::chrono::years{30};

Duration longestGap(std::vector<Interval> intervals)
{
    std::ranges::sort(intervals, {}, &Interval::start);
    Duration longest{};
    Time reached = intervals.empty() ? Time{} : intervals.front().end;
    for (const Interval interval : intervals) {
        longest = std::max(longest, interval.start - reached);
        reached = std::max(reached, interval.end);
    }
    return longest;
}

bool isDated(const TracePtr& recording)
{
    const TraceInfo& info = recording->info();
    const auto date = info.recordedAt.time_since_epoch();
    return date > 0s && date < std::chrono::years{100} && info.clockOrigin > Time{} &&
           info.clockOrigin < Time{longestShift};
}

void moveTransfers(Participant& participant, Duration shift)
{
    for (Transfer& transfer : participant.transfers)
        transfer.time = {transfer.time.start + shift, transfer.time.end + shift};
}

void refuseIf(std::string_view reason)
{
    if (!reason.empty())
        throw InputError(fmt::format("the files are separate runs, not ranks of one job: {}", reason));
}

class AxisMaker {
public:
    AxisMaker(std::span<const TracePtr> parts, std::stop_token stop)
        : m_parts(parts), m_stop(std::move(stop)), m_axis{parts.front()->info().clockOrigin}
    {
        m_axis.shifts.resize(parts.size());
        m_axis.corrections.resize(parts.size());
        m_machines.resize(parts.size());
        std::iota(m_machines.begin(), m_machines.end(), 0);
    }

    TimeAxis run() &&
    {
        const Clock clock = clockOf(*m_parts.front());
        if (std::ranges::any_of(m_parts, [clock](const TracePtr& part) { return clockOf(*part) != clock; }) ||
            (clock == Clock::Own && !std::ranges::all_of(m_parts, isDated)))
            m_doubts.emplace_back("The files share no clock, so they are aligned at their starts.");
        else
            placeByClocks(clock);
        placeByCollectives();
        return std::move(m_axis);
    }

private:
    /// Our recordings are dated to the second, but those of one machine share its monotonic clock.
    std::vector<Time> originsOfRecordings()
    {
        std::vector<Duration> boots;
        std::vector<Time> origins;
        for (const TracePtr& part : m_parts) {
            const Time origin = part->info().clockOrigin;
            const Duration boot = part->info().recordedAt.time_since_epoch() - origin.time_since_epoch();
            const auto same = std::ranges::find_if(
                boots, [boot](Duration known) { return std::chrono::abs(known - boot) < 1s; });
            m_machines[origins.size()] = static_cast<std::uint32_t>(same - boots.begin());
            const Duration machines = same == boots.end() ? boots.emplace_back(boot) : *same;
            origins.push_back(origin + std::clamp(machines - boots.front(), -longestShift, longestShift));
        }
        if (boots.size() > 1)
            m_doubts.emplace_back("The files are from several machines, and are aligned only to the second.");
        return origins;
    }

    void placeByClocks(Clock clock)
    {
        std::vector<Time> origins;
        if (clock == Clock::Own)
            origins = originsOfRecordings();
        else
            std::ranges::transform(m_parts, std::back_inserter(origins),
                                   [](const TracePtr& part) { return part->info().clockOrigin; });
        if (clock == Clock::Relative)
            m_doubts.emplace_back(
                "The files' times count from when each profiler started, so they may be out of step.");
        m_axis.origin = std::ranges::min(origins);
        std::vector<Interval> extents;
        for (std::size_t index = 0; index < m_parts.size(); ++index) {
            const Duration shift = m_axis.shifts[index] =
                std::min(origins[index] - m_axis.origin, longestShift);
            if (m_parts[index]->spanCount() > 0)
                extents.push_back(
                    {m_parts[index]->extent().start + shift, m_parts[index]->extent().end + shift});
        }
        // Ranks wait for each other, so a long time in which none runs is no part of their job.
        if (const Duration gap = longestGap(std::move(extents)); gap > 1s) {
            m_gap =
                fmt::format("One rank begins {} after the others end, so their machines' clocks differ or "
                            "they are from different runs.",
                            formatDuration(gap));
            std::ranges::transform(m_axis.shifts, m_axis.corrections.begin(), std::negate{});
            std::ranges::fill(m_axis.shifts, Duration{});
        }
    }

    std::vector<ClockCorrection> corrections() const
    {
        std::vector<std::vector<Participant>> ofPart(m_parts.size());
        forEachInParallel(m_parts.size(), [&](std::size_t index) {
            // No real job is so long, and the differences between such times could overflow.
            const Interval extent = m_parts[index]->extent();
            if (extent.start > Time{-longestShift} && extent.end < Time{longestShift})
                ofPart[index] = participantsOf(*m_parts[index], m_stop);
        });
        std::vector<Participant> participants;
        std::vector<std::uint32_t> clocks;
        for (std::uint32_t index = 0; index < ofPart.size(); ++index) {
            for (Participant& participant : ofPart[index]) {
                moveTransfers(participant, m_axis.shifts[index]);
                participants.push_back(std::move(participant));
                clocks.push_back(index);
            }
        }
        // Each profiler has its own names for groups.
        if (std::ranges::all_of(m_parts, [this](const TracePtr& part) {
                return part->info().profiler == m_parts.front()->info().profiler;
            }))
            refuseIf(separateGroupsAmong(participants, rankCount()));
        std::vector<ClockCorrection> found = alignClocks(participants, clocks, m_machines, m_stop);
        if (m_gap.empty() && std::ranges::any_of(found, &ClockCorrection::isContradicted)) {
            for (std::size_t member = 0; member < participants.size(); ++member)
                moveTransfers(participants[member], found[clocks[member]].shift);
            refuseIf(mostlyMismatched(participants, m_stop));
        }
        return found;
    }

    std::uint32_t rankCount() const
    {
        std::uint32_t count = 0;
        for (const TracePtr& part : m_parts) {
            for (const ProcessInfo& process : part->info().processes)
                count = std::max(count, process.rankCount);
        }
        return count;
    }

    void placeByCollectives()
    {
        const std::vector<ClockCorrection> found = corrections();
        for (std::size_t index = 0; index < found.size(); ++index) {
            if (found[index].isContradicted && !m_gap.empty())
                refuseIf(
                    fmt::format("they ran at different times, and the collectives of {} do not match the "
                                "others'",
                                m_parts[index]->info().title));
            m_axis.shifts[index] += found[index].shift;
            m_axis.corrections[index] += found[index].shift;
        }
        const Duration earliest = std::ranges::min(m_axis.shifts);
        m_axis.origin += earliest;
        for (Duration& shift : m_axis.shifts)
            shift -= earliest;
        const bool areAllTied =
            std::ranges::all_of(std::views::iota(std::size_t{0}, found.size()), [&](std::size_t index) {
                return found[index].isTied || m_parts[index]->spanCount() == 0;
            });
        if (!areAllTied)
            m_axis.warnings = m_doubts;
        if (!m_gap.empty())
            m_axis.warnings.push_back(fmt::format("{} They are aligned {}.", m_gap,
                                                  areAllTied ? "by their collectives" : "at their starts"));
    }

    std::span<const TracePtr> m_parts;
    std::stop_token m_stop;
    TimeAxis m_axis;
    std::vector<std::uint32_t> m_machines; ///< For each part. Only our own recordings tell.
    std::vector<std::string> m_doubts;     ///< That the collectives may settle.
    std::string m_gap;
};

} // namespace

Clock clockOf(const Trace& trace)
{
    constexpr Time year2001{std::chrono::seconds{1'000'000'000}};
    if (trace.info().source != Source::Imported)
        return Clock::Own;
    return trace.info().clockOrigin >= year2001 ? Clock::Calendar : Clock::Relative;
}

TimeAxis timeAxisOf(std::span<const TracePtr> parts, const std::stop_token& stop)
{
    return AxisMaker{parts, stop}.run();
}

} // namespace streamscope
