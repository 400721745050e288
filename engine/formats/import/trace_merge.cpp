#include "formats/import/trace_merge.h"

#include "base/stopping.h"
#include "base/text.h"
#include "formats/import/time_axis.h"
#include "ranks/process_ranks.h"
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

class Merger {
public:
    Merger(std::span<const TracePtr> parts, const TimeAxis& axis) : m_info(parts.front()->info())
    {
        m_info.title = fmt::format("{} and {}", m_info.title, counted(parts.size() - 1, "more file"));
        m_info.devices.clear();
        m_info.processes.clear();
        m_info.workload.clear();
        m_info.clockOrigin = axis.origin;
        for (const std::string& warning : axis.warnings)
            m_builder.warn(warning);
        std::size_t spans = 0;
        for (const TracePtr& part : parts)
            spans += part->spanCount();
        m_builder.reserve(spans);
    }

    void add(const Trace& part, Duration shift, Duration correction)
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
            ProcessInfo merged = named == info.processes.end() ? ProcessInfo{} : *named;
            merged.id = process(id);
            merged.rank = rankOf(merged);
            merged.clockShift += correction;
            if (merged.rank == Rank::None)
                merged.name = info.title + (merged.name.empty() ? "" : ": " + merged.name);
            m_info.processes.push_back(std::move(merged));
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

TracePtr mergeTraces(std::vector<TracePtr> parts, const std::stop_token& stop)
{
    std::ranges::stable_sort(parts, {}, [](const TracePtr& part) {
        Rank lowest = Rank::None;
        for (const ProcessInfo& process : part->info().processes)
            lowest = std::min(lowest, rankOf(process));
        return lowest;
    });
    const TimeAxis axis = timeAxisOf(parts, stop);
    Merger merger{parts, axis};
    for (std::size_t index = 0; index < parts.size(); ++index) {
        throwIfStopped(stop);
        merger.add(*std::exchange(parts[index], nullptr), axis.shifts[index], axis.corrections[index]);
    }
    return std::move(merger).finish();
}

} // namespace streamscope
