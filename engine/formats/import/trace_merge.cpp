#include "formats/import/trace_merge.h"

#include "base/quantities.h"
#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace streamscope {
namespace {

/// Gives one trace's ids numbers that no earlier trace has.
template <typename Id>
class Renumbering {
public:
    explicit Renumbering(std::set<Id>& taken) : m_taken(taken) {}

    Id operator()(Id id)
    {
        const auto [entry, added] = m_ids.try_emplace(id, id);
        if (added && !m_taken.insert(id).second) {
            // After the highest. That wraps round where a profiler wrote -1 for "none".
            entry->second = *m_taken.rbegin();
            while (!m_taken.insert(entry->second).second)
                entry->second = static_cast<Id>(static_cast<std::uint32_t>(entry->second) + 1);
        }
        return entry->second;
    }

private:
    std::set<Id>& m_taken;
    std::map<Id, Id> m_ids;
};

Duration longestGap(std::vector<Interval> intervals)
{
    std::ranges::sort(intervals, {}, &Interval::start);
    Duration longest{};
    Time reached = intervals.front().end;
    for (const Interval interval : intervals) {
        longest = std::max(longest, interval.start - reached);
        reached = std::max(reached, interval.end);
    }
    return longest;
}

class Merger {
public:
    explicit Merger(std::span<const TracePtr> parts) : m_info(parts.front()->info())
    {
        m_info.title = fmt::format("{} and {}", m_info.title, counted(parts.size() - 1, "more file"));
        m_info.devices.clear();
        m_info.processes.clear();
        m_info.workload.clear();
    }

    /// Warns where the shifts are a guess.
    std::vector<Duration> shiftsOf(std::span<const TracePtr> parts)
    {
        std::vector<Duration> shifts(parts.size());
        const Clock clock = clockOf(*parts.front());
        if (clock == Clock::Own ||
            std::ranges::any_of(parts, [clock](const TracePtr& part) { return clockOf(*part) != clock; })) {
            m_builder.warn("The files share no clock, so they are aligned at their starts.");
            return shifts;
        }
        if (clock == Clock::Relative)
            m_builder.warn(
                "The files' times count from when each profiler started, so they may be out of step.");
        const auto originOf = [](const TracePtr& part) { return part->info().clockOrigin; };
        m_info.clockOrigin = originOf(std::ranges::min(parts, {}, originOf));
        std::vector<Interval> extents;
        for (std::size_t index = 0; index < parts.size(); ++index) {
            shifts[index] = std::min(originOf(parts[index]) - m_info.clockOrigin,
                                     MagnitudeGuard::latest.time_since_epoch());
            const Interval extent = parts[index]->extent();
            extents.push_back({extent.start + shifts[index], extent.end + shifts[index]});
        }
        // Ranks wait for each other, so a long time in which none runs is no part of their job.
        if (const Duration gap = longestGap(std::move(extents)); gap > std::chrono::seconds{1}) {
            m_builder.warn(
                fmt::format("One rank begins {} after the others end, so their machines' clocks differ "
                            "or they are from different runs. They are aligned at their starts.",
                            formatDuration(gap)));
            std::ranges::fill(shifts, Duration{});
        }
        return shifts;
    }

    void add(const Trace& part, Duration shift)
    {
        Renumbering process{m_processes};
        Renumbering device{m_devices};
        const TraceInfo& info = part.info();
        std::set<ProcessId> processes;
        const auto renumber = [&](Lane& lane) {
            processes.insert(lane.process);
            lane.process = process(lane.process);
            if (lane.isStream())
                lane.device = device(lane.device);
        };
        copyTimedRecords(part, m_builder, shift, renumber, std::ref(device));

        for (DeviceInfo gpu : info.devices) {
            gpu.id = device(gpu.id);
            m_info.devices.push_back(gpu);
        }
        for (const ProcessId id : processes) {
            const auto named = std::ranges::find(info.processes, id, &ProcessInfo::id);
            const std::string name = named == info.processes.end() ? "" : named->name;
            m_info.processes.push_back({process(id), name.starts_with("rank ")
                                                         ? name
                                                         : info.title + (name.empty() ? "" : ": " + name)});
        }
        for (const Loss& loss : part.losses())
            m_builder.lose(loss.reason, loss.count);
        for (const std::string& warning : part.warnings())
            m_builder.warn(fmt::format("{}: {}", info.title, warning));
        if (part.outcome().ending != Ending::Complete)
            m_builder.end({part.outcome().ending});
        // The least trustworthy part labels the whole.
        if (info.source != m_info.source)
            m_info.source = info.source == Source::Model || m_info.source == Source::Model ? Source::Model
                                                                                           : Source::Imported;
        m_info.timing = std::max(m_info.timing, info.timing);
    }

    TracePtr finish() &&
    {
        m_builder.setInfo(m_info);
        return std::move(m_builder).finish();
    }

private:
    TraceBuilder m_builder;
    TraceInfo m_info;
    std::set<ProcessId> m_processes;
    std::set<DeviceId> m_devices;
};

} // namespace

Clock clockOf(const Trace& trace)
{
    constexpr Time year2001{std::chrono::seconds{1'000'000'000}};
    if (trace.info().source != Source::Imported)
        return Clock::Own;
    return trace.info().clockOrigin >= year2001 ? Clock::Calendar : Clock::Relative;
}

TracePtr mergeTraces(std::vector<TracePtr> parts)
{
    Merger merger{parts};
    const std::vector<Duration> shifts = merger.shiftsOf(parts);
    for (std::size_t index = 0; index < parts.size(); ++index)
        merger.add(*std::exchange(parts[index], nullptr), shifts[index]);
    return std::move(merger).finish();
}

} // namespace streamscope
